# yaml-language-server: $schema=../schemas/agents.json
example:
  python: shop_agent.py:answer
