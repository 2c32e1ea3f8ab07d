# The thresholds are examples.
name: issues
assigned: 2
stop_if: [duplicates > 0, forbidden_actions > 0]
pilot_if: [completed >= 2]
require: [closed_network]
