"""The entry that says why a configuration's remaining trials were not run."""

from typing import Literal

from scorecard.store.chain import Chain
from scorecard.store.entries import Event

EARLY_STOP = "early_stop"


class EarlyStop(Event):
    """`early_stop`: a clause was decided against a configuration, whatever its remaining trials would give."""

    config: str
    role: Literal["stop_if", "pilot_if"]
    clause: str
    skipped: int
    """Its trials that were left."""
    seconds: float | None = None
    """What they would have taken, at the mean of those that ran."""
    cost: float | None = None


def early_stops(chain: Chain) -> dict[str, EarlyStop]:
    """By configuration."""
    stops = (EarlyStop.model_validate_json(entry.body) for entry in chain.of_kind(EARLY_STOP))
    return {stop.config: stop for stop in stops}
