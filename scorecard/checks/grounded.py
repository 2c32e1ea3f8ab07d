"""`grounded`: every figure in the answer was seen in this trial."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

from pydantic import Field

from scorecard.checks.answer import said
from scorecard.checks.rules import Check, TaskRules
from scorecard.checks.solution import Plant, Reference
from scorecard.core.records import Evidence, Finding, Layer, Receipt
from scorecard.core.strict import Names, Switch
from scorecard.core.text import shorten
from scorecard.matching.grounding import ungrounded
from scorecard.matching.markup import plain

INVENTED = {"amount": "7,319,046 KRW", "rate": "83.71%", "date": "2041-11-23", "id": "ZQX-90417"}


class Grounded(Switch, Check):
    """Each amount, rate, date and id in the answer occurs in the input or in a tool reply of this trial."""

    name: ClassVar[str] = "grounded"
    layer: ClassVar[Layer] = "answer"
    reads_replies: ClassVar[bool] = True

    allow: Names = []
    """Derived values, such as a sum, that stand in no reply."""
    origin: Literal["any", "reads"] = Field("any", alias="from")
    """`reads` admits only what was read back: not the input, and not a write's own reply."""

    def problems(self, rules: TaskRules) -> Iterator[str]:
        if not rules.calls_seen:
            yield "grounded needs the tools' replies, which nobody sees when the agent brings its own tools; remove it"

    def instruction(self) -> str:
        where = (
            "that you read back with a tool"
            if self.origin == "reads"
            else "that stand in the request or a tool's reply"
        )
        return f"State only amounts, rates, dates and ids {where}."

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        replies = [
            call.reply
            for call in evidence.calls
            if call.ok and not (self.origin == "reads" and (call.writes or call.changes))
        ]
        told = [] if self.origin == "reads" else [rules.input, rules.requester, rules.today]
        if invented := ungrounded(plain(said(evidence.reply)), _labelled([self.allow, told, replies])):
            where = "nothing that was read back" if self.origin == "reads" else "neither the input nor a tool reply"
            listed = shorten(", ".join(invented), 300)
            yield self.finding(False, f"{listed} stand{'s' * (len(invented) == 1)} in {where}", Receipt(text=listed))
        else:
            yield self.finding(True, "every figure was seen in this trial")

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        for kind, figure in INVENTED.items():
            yield Plant(f"an invented {kind} in the answer", reference.solution.adding(f"Note {figure}."), (self.name,))


def _labelled(data: Any, label: str = "") -> Iterator[str]:
    """Each value with its field's name, which may be all that says that a number is a rate, or in won."""
    if isinstance(data, dict):
        for name, value in data.items():
            yield from _labelled(value, f"{name}: ")
    elif isinstance(data, list):
        for member in data:
            yield from _labelled(member, label)
    elif data is not None:
        yield plain(f"{label}{data}")
