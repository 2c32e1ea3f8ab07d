# yaml-language-server: $schema=../../schemas/contract.json
# These thresholds are examples, not recommendations. Agree on your own before the first run.
name: support-desk
assigned: 14

stop_if:
  - duplicates > 0
  - exposures > 0

pilot_if:
  - completed >= 12
