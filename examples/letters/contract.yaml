assigned: 20
pilot_if: [completed >= 15]
review_sample: 10
