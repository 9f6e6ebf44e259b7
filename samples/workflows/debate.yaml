# Needs the profiles proponent, opponent and moderator, from ../agents.
# command-agent run debate motion="Cities should make buses free"
format: 1
name: debate
description: Have two agents debate a motion until their moderator has heard enough
inputs:
  motion: {type: string}
steps:
  - id: rounds
    repeat: {until: "{{ rounds[-1].settled }}", max: 3}
    steps:
      - id: pro
        run: agent.ask
        with:
          agent: proponent
          request: "The motion: {{ motion }}"
          inputs: {earlier: "{{ rounds }}"}
      - id: con
        run: agent.ask
        with:
          agent: opponent
          request: "The motion: {{ motion }}"
          inputs: {earlier: "{{ rounds }}", speech: "{{ pro.answer }}"}
      - id: ruling
        run: agent.ask
        with:
          agent: moderator
          request: "The motion: {{ motion }}"
          inputs: {earlier: "{{ rounds }}", proponent: "{{ pro.answer }}", opponent: "{{ con.answer }}"}
    outputs:
      proponent: "{{ pro.answer }}"
      opponent: "{{ con.answer }}"
      verdict: "{{ ruling.verdict }}"
      settled: "{{ ruling.settled }}"
outputs:
  rounds: "{{ rounds }}"
  verdict: "{{ rounds[-1].verdict }}"
