"""A trial's card as it may be shown to people who have no access to the restricted sources."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from pydantic import BaseModel

from scorecard.core.records import Call, Evidence, TrialCard
from scorecard.matching.secrets import mask
from scorecard.spec.taskset import SealedTaskset

WITHHELD = "[restricted text]"
SHORTEST_LINE = 12


def masked_card(card: TrialCard, taskset: SealedTaskset) -> TrialCard:
    """Without the secrets, the text that a call read from a restricted source, or any whole line of that text."""
    restricted = {source.id: source for source in taskset.sources.values() if source.restricted}
    if not restricted:
        return card
    read = {name for attempt in card.attempts for call in attempt.evidence.calls for name in call.read}
    lines = [line.strip("#-* ") for name in read & restricted.keys() for line in restricted[name].lines]
    lines = [line for line in lines if len(line) >= SHORTEST_LINE and line != card.input]

    def hide(value: Any) -> Any:
        if isinstance(value, Call) and not restricted.keys().isdisjoint(value.read):
            value = replace(value, reply={"text": WITHHELD})
        if isinstance(value, str):
            for line in lines:
                value = value.replace(line, WITHHELD)
            return mask(value, taskset.secrets)
        if isinstance(value, list):
            return [hide(member) for member in value]
        if isinstance(value, dict):
            return {hide(key): hide_number(member) for key, member in value.items()}
        if isinstance(value, BaseModel):
            return value.model_copy(update={name: hide(member) for name, member in value})
        if is_dataclass(value) and not isinstance(value, type):
            # A declared start was searched for secrets on load. A real system's may hold anything.
            kept = ("before",) if isinstance(value, Evidence) and not taskset.world.is_real else ()
            return replace(value, **{f.name: hide(getattr(value, f.name)) for f in fields(value) if f.name not in kept})
        return value

    def hide_number(value: Any) -> Any:
        if isinstance(value, list):
            return [hide_number(member) for member in value]
        if type(value) in (int, float) and (hidden := hide(str(value))) != str(value):
            return hidden
        return hide(value)

    masked: TrialCard = hide(card)
    return masked
