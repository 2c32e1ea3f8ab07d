"""From a contract to its own error rates."""

from scorecard.core.files import StrPath
from scorecard.gate.contract import Contract
from scorecard.gate.planning import Forecast, forecast
from scorecard.spec.validation import load_contract


def plan(contract: Contract | StrPath, true_rate: float, *, repeats: int = 1, certainty: float = 0.95) -> Forecast:
    """How often the contract passes an agent that completes `true_rate` of its trials.

    It also gives the number of tasks at which the verdict is the right one with the wanted `certainty`.
    Raises `BadInput` for input that cannot be used.
    """
    return forecast(load_contract(contract), true_rate, repeats, certainty)
