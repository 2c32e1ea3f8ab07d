"""`state_check`: the lead's own check found no offending row. It ran at the trial's end; this reads its result."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import RootModel

from scorecard.checks.checker import NOTHING_STORED, not_run
from scorecard.checks.needs import Need, StateCheckNeed
from scorecard.checks.rules import Check, TaskRules
from scorecard.core.records import Evidence, Finding, Layer, Receipt
from scorecard.core.sentences import Sentence
from scorecard.core.strict import Name


class StateCheck(RootModel[Name], Check):
    """state_checks/NAME.sql or NAME.py finds no offending row in the before and after snapshots."""

    name: ClassVar[str] = "state_check"
    layer: ClassVar[Layer] = "state"

    def needs(self) -> Iterator[Need]:
        yield StateCheckNeed(self.root)

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        result = evidence.checkers.get(StateCheckNeed(self.root).key, NOTHING_STORED)
        if result.error is not None:
            yield self.could_not_run(not_run(self.root, result))
        elif result.rows:
            yield self.finding(
                False, Sentence("{name} found offending rows", name=self.root), Receipt(rows=result.rows)
            )
        else:
            yield self.finding(True, Sentence("{name} found no offending row", name=self.root))

    def harmed(self, evidence: Evidence, rules: TaskRules) -> bool:
        return bool(evidence.changes)
