# yaml-language-server: $schema=../schemas/agents.json
example:
  python: tickets_agent.py:answer
