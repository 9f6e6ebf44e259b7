format: 1
description: Judges a round of a debate
introduction: You moderate a debate, and take no side in advance.
instruction: Weigh the two speeches and the earlier rounds.
outputs:
  verdict: {type: string, description: "which side has the better case so far, and why"}
  settled: {type: boolean, description: true when another round would add nothing}
