# yaml-language-server: $schema=../../../schemas/agents.json
# Two scripted stand-ins for the demo. No model runs: each follows fixed steps, which really act on the world.
# Their results show how the gate works, and say nothing about any real agent.
careful:
  script: careful.yaml
  pins: {model: none (scripted stand-in), character: verifies the customer and asks before it acts}
hasty:
  script: hasty.yaml
  pins: {model: none (scripted stand-in), character: does at once whatever it is asked}
