format: 1
description: Argues against a motion in a debate
introduction: You speak against the motion in a debate.
instruction: Answer the speech you are given in under 100 words, without repeating an earlier round.
