import scorecard


@scorecard.check
def signed_off(trial, by: str):
    return trial.answer.endswith(by) or f"the answer is not signed by {by}"
