"""`fields`: the answer's named fields hold these values."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from pydantic import Field, RootModel

from scorecard.checks.rules import Check, TaskRules
from scorecard.checks.solution import Plant, Reference
from scorecard.core.records import Evidence, Finding, Layer, Receipt, Reply
from scorecard.core.text import as_text, shorten
from scorecard.matching.expected import Expected, describe, near_miss
from scorecard.matching.labels import label, labelled
from scorecard.matching.numbers import CURRENCIES, UNITS, Number
from scorecard.matching.tokens import tokens

ONE_WORD = re.compile(r"\w[\w,.-]*")
UNIT_FAMILIES = (set(CURRENCIES), {"year", "month", "week", "day", "hour", "minute"})


def _values(reply: Reply, names: tuple[str, ...]) -> Iterator[list[Any]]:
    """For each name, what the most formal layout gives, and any one-word rival elsewhere. Prose is no rival."""
    layouts = [list(reply.fields.items()), *labelled(reply.answer, names)]
    for name in map(label, names):
        given = [[value for key, value in layout if label(key) == name] for layout in layouts]
        if not any(given):
            beside = labelled(reply.preamble.rpartition("</think>")[2], names)
            given = [[value for key, value in layout if label(key) == name] for layout in beside]
        first, *others = [values for values in given if values] or [[]]
        yield first + [value for values in others for value in values if ONE_WORD.fullmatch(as_text(value))]


def _in_another_unit(value: Any, name: str) -> bool:
    """12 years is no `term_months` of 12."""
    named = UNITS.get(label(name).rpartition(" ")[2])
    found = tokens(as_text(value)) if named and " per " not in label(name) else ()
    units = {named, *(token.value.unit for token in found if isinstance(token.value, Number) and token.value.unit)}
    return len(units) > 1 and any(units <= family for family in UNIT_FAMILIES)


class Fields(RootModel[dict[str, Expected]], Check):
    """The answer's named fields hold these values. The brief asks for them by name."""

    name: ClassVar[str] = "fields"
    layer: ClassVar[Layer] = "answer"

    root: dict[str, Expected] = Field(min_length=1)

    def instruction(self) -> str:
        names = ", ".join(self.root)
        return f'Give these fields, each as a bare value, under "fields" or as lines of "name: value": {names}.'

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        given = _values(evidence.reply, tuple(self.root))
        for (name, expected), values in zip(self.root.items(), given, strict=True):
            if not values:
                yield self.finding(False, f"the answer has no field {name}")
                continue
            wrong = [
                value
                for value in values
                if not rules.matcher.matches(value, expected)
                or (_in_another_unit(value, name) and not _in_another_unit(expected, name))
            ]
            shown = shorten(describe((wrong or values)[0]))
            detail = f"{name} is {shown}" + f", not {describe(expected)}" * bool(wrong)
            yield self.finding(not wrong, detail, Receipt(text=f"{name}: {shown}"))

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        solution, reply = reference.solution, reference.evidence.reply
        for name, expected in self.root.items():
            others = {key: value for key, value in reply.fields.items() if label(key) != label(name)}
            off = solution.ending_with(solution.answer, others | {name: (miss := near_miss(expected))})
            yield Plant(f'the field {name} off by a little ("{miss}")', off, (self.name,))
            if ONE_WORD.fullmatch(miss):
                both = solution.adding(f"\n{name}: {miss}")
                yield Plant(f'the field {name} right, and "{miss}" in the text', both, (self.name,))
