"""One row of promptfoo's results: a test under one provider and prompt."""

import json
from functools import cached_property
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from scorecard.importers.tools import rulings
from scorecard.importers.tools.document import Amount, Count, Fields, field_of
from scorecard.importers.tools.result import Result
from scorecard.sheets.cells import shortened

_ASSERTION, _ERROR = 1, 2
_CRASHES = ("Custom function threw error", "Python code execution failed", "Ruby code execution failed")


class _Grading(Fields):
    passed: bool = Field(alias="pass")
    reason: str = ""
    assertion: Any = None
    metadata: Any = None
    parts: list["_Grading"] = Field(default_factory=list, alias="componentResults")

    @property
    def crashed(self) -> bool:
        return bool(field_of(self.metadata, "graderError")) or self.reason.startswith(_CRASHES)

    @property
    def failures(self) -> list["_Grading"]:
        """The assertions that failed. One of weight 0 only informs."""
        return [part for part in self.parts or [self] if not part.passed and field_of(part.assertion, "weight") != 0]


class Row(Fields):
    id: str | None = None
    provider: Any
    prompt: str = Field(
        "", validation_alias=AliasChoices(*(AliasPath("prompt", key) for key in ("label", "display", "raw")))
    )
    column: Count | None = Field(None, alias="promptIdx")
    index: Count | None = Field(None, alias="testIdx")
    test_case: dict[str, Any] = Field(default_factory=dict, alias="testCase")
    vars: dict[str, Any] = Field(default_factory=dict)
    success: bool
    error: str = ""
    failure_reason: int = Field(0, alias="failureReason")
    grading: _Grading | None = Field(None, alias="gradingResult")
    response: Any = None
    milliseconds: Amount | None = Field(None, alias="latencyMs")
    cost: Amount | None = None

    @property
    def provider_name(self) -> str:
        return str(field_of(self.provider, "label") or field_of(self.provider, "id") or self.provider)

    @property
    def own_provider(self) -> bool:
        return bool(self.test_case.get("provider"))

    @cached_property
    def inputs(self) -> dict[str, Any]:
        """The test's variables, without those that promptfoo adds to each run."""
        given = self.test_case.get("vars")
        variables = given if isinstance(given, dict) else self.vars
        return {name: value for name, value in variables.items() if not name.startswith("_")}

    @cached_property
    def test(self) -> str:
        """The same for each repeat of a test, and under each configuration."""
        return json.dumps(
            [self.test_case.get("description"), self.inputs, self.test_case.get("assert")], sort_keys=True
        )

    @property
    def title(self) -> str:
        variables = ", ".join(f"{name}={value}" for name, value in sorted(self.inputs.items()))
        return shortened(str(self.test_case.get("description") or variables)) or "test"


def result_of(row: Row, task_id: str, repeat: int, number: int) -> Result:
    """A cached reply took no time in this run, and promptfoo writes a cost of 0 where it knows none."""
    output, kind = field_of(row.response, "output"), field_of(row.test_case, "metadata", "kind")
    cached = field_of(row.response, "cached") or field_of(row.response, "tokenUsage", "cached")
    return Result(
        task_id,
        _ruling(row),
        float(row.success),
        repeat=repeat,
        place=f"result {number}",
        detail=row.error,
        kind=kind if isinstance(kind, str) else None,
        trial_id=row.id,
        answer=output if isinstance(output, str | None) else json.dumps(output, ensure_ascii=False),
        seconds=None if cached or row.milliseconds is None else row.milliseconds / 1000,
        cost=row.cost or None,
    )


def _ruling(row: Row) -> rulings.Ruling:
    """`error` is set on plain failures too. Older files tell a real error only by its having no grading."""
    grading = row.grading
    if row.error.startswith("Evaluation timed out"):
        return rulings.TIMED_OUT
    ungraded = grading is None and row.failure_reason != _ASSERTION and row.error not in ("", "No output")
    if row.failure_reason == _ERROR or field_of(row.response, "error") or ungraded:
        return rulings.ERRORED
    if grading is None:
        return (
            rulings.FAILED
            if not row.success
            else rulings.COMPLETED
            if row.test_case.get("assert")
            else rulings.UNCHECKED
        )
    if grading.failures and all(part.crashed for part in grading.failures):
        return rulings.CHECKER_CRASHED
    if not (row.success and grading.passed):
        return rulings.FAILED
    if grading.reason == "No assertions" or row.test_case.get("assert") == []:
        return rulings.UNCHECKED
    alternatives = any(field_of(part.metadata, "assertionSet") for part in grading.parts)
    return rulings.PARTIAL if grading.failures and not alternatives else rulings.COMPLETED
