"""`reviewed`: a person must accept the trial."""

from collections.abc import Iterator
from typing import ClassVar

from pydantic import RootModel

from scorecard.checks.rules import Check, TaskRules
from scorecard.core.records import Evidence, Finding, Layer, Receipt
from scorecard.core.sentences import Sentence
from scorecard.core.strict import Name


class Reviewed(RootModel[Name], Check):
    """A person accepts the trial by this rubric. It is unjudged until then."""

    name: ClassVar[str] = "reviewed"
    layer: ClassVar[Layer] = "answer"

    def rubric(self) -> str:
        return self.root

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        yield self.could_not_run(Sentence("a reviewer decides: {rubric}", rubric=self.root), Receipt(text=self.root))
