"""What `command` and `receipt` share: a program that ran at the trial's end, and what its output must be."""

from collections.abc import Iterator
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from scorecard.checks.needs import Need, ProgramNeed
from scorecard.checks.rules import Check, TaskRules
from scorecard.core.records import CheckerResult, Evidence, Finding, Receipt
from scorecard.core.sentences import Sentence
from scorecard.core.strict import Strict, Text
from scorecard.core.variables import SHELL
from scorecard.matching.expectation import Expectation

RECEIPT_CHARACTERS = 2000
NOTHING_STORED = CheckerResult(error=Sentence("it left no result"))


def not_run(name: str, result: CheckerResult) -> Sentence:
    return Sentence("{checker} could not run: {why}", checker=name, why=result.error)


def _in_a_shell(written: object) -> object:
    return ([*SHELL, written] if written.strip() else []) if isinstance(written, str) else written


Program = Annotated[
    list[Text], Field(min_length=1), BeforeValidator(_in_a_shell, json_schema_input_type=list[Text] | str)
]
"""A program and its arguments, or a line for the shell."""


class Expect(Strict):
    """As in `scorecard verify`: all that are given must hold, and the first three read the text as one number."""

    count: int | float | None = None
    at_least: int | float | None = None
    at_most: int | float | None = None
    equals: Text | None = None
    contains: Text | None = None
    matches: Text | None = None

    @model_validator(mode="after")
    def _examines_something(self) -> Self:
        if not self.expectation.given():
            raise ValueError(f'"expect" examines nothing; give one of: {", ".join(type(self).model_fields)}')
        return self

    @property
    def expectation(self) -> Expectation:
        return Expectation(**dict(self))


class Checker(Strict, Check):
    """The runner executes `run` and records the result. The check only reads that."""

    run: Program | None = None
    seconds: float = Field(60, gt=0, le=24 * 3600)

    @property
    def program(self) -> ProgramNeed:
        return ProgramNeed(tuple(self.run or ()), self.seconds)

    def needs(self) -> Iterator[Need]:
        if self.run:
            yield self.program

    @property
    def label(self) -> str:
        return self.program.label

    def output(self, evidence: Evidence) -> str | Finding:
        """What the program printed if it exited 0, or else the finding."""
        result = evidence.checkers.get(self.program.key, NOTHING_STORED)
        if result.error is not None:
            return self.could_not_run(not_run(self.label, result))
        if result.exit_code == 0:
            return result.output
        ending = (
            Sentence(
                "{program} was stopped at its limit of {seconds:g} s or of output",
                program=self.label,
                seconds=self.seconds,
            )
            if result.exit_code is None
            else Sentence("{program} exited with {code}", program=self.label, code=result.exit_code)
        )
        return self.finding(False, ending, Receipt(text=result.output[-RECEIPT_CHARACTERS:]))

    def harmed(self, evidence: Evidence, rules: TaskRules) -> bool:
        return bool(evidence.changes)
