assigned: 10
stop_if: [duplicates > 0]
pilot_if: [completed >= 8]
review_sample: 3
candidate: careful
