format: 1
description: Argues for a motion in a debate
introduction: You speak for the motion in a debate.
instruction: Make one new point in under 100 words, and answer your opponent's latest if there is one.
