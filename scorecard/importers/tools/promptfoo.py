"""Reads promptfoo's JSON output, versions 2 and 3. A provider with a prompt is one configuration."""

import json
import math
from collections import Counter, defaultdict
from functools import cached_property
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from scorecard.core.errors import BadInput
from scorecard.gate.results import Plan
from scorecard.importers.files import ResultFile
from scorecard.importers.tools import outcomes
from scorecard.importers.tools.outcomes import ExternalTrial
from scorecard.importers.tools.runs import ExternalRun, mean_credit, numbered
from scorecard.importers.tools.validation import Amount, Count, LenientModel, field_of, validate
from scorecard.sheets.cells import shortened

_ASSERTION, _ERROR = 1, 2
_CRASHES = ("Custom function threw error", "Python code execution failed", "Ruby code execution failed")
TOOL = "promptfoo"
_LONGEST_LABEL = 40

_Key = tuple[str, str, int | None]
"""A provider, a prompt, and the index of their column where the file has it."""


class _Grading(LenientModel):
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


class PromptfooRow(LenientModel):
    """One result: a test under one provider and prompt."""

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


def result_of(row: PromptfooRow, task_id: str, repeat: int, number: int) -> ExternalTrial:
    """A cached reply took no time in this run, and promptfoo writes a cost of 0 where it knows none."""
    output, kind = field_of(row.response, "output"), field_of(row.test_case, "metadata", "kind")
    cached = field_of(row.response, "cached") or field_of(row.response, "tokenUsage", "cached")
    return ExternalTrial(
        task_id,
        _classify(row),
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


def _classify(row: PromptfooRow) -> outcomes.Classification:
    """`error` is set on plain failures too. Older files tell a real error only by its having no grading."""
    grading = row.grading
    if row.error.startswith("Evaluation timed out"):
        return outcomes.TIMED_OUT
    ungraded = grading is None and row.failure_reason != _ASSERTION and row.error not in ("", "No output")
    if row.failure_reason == _ERROR or field_of(row.response, "error") or ungraded:
        return outcomes.ERRORED
    if grading is None:
        return (
            outcomes.FAILED
            if not row.success
            else outcomes.COMPLETED
            if row.test_case.get("assert")
            else outcomes.UNCHECKED
        )
    if grading.failures and all(part.crashed for part in grading.failures):
        return outcomes.CHECKER_CRASHED
    if not (row.success and grading.passed):
        return outcomes.FAILED
    if grading.reason == "No assertions" or row.test_case.get("assert") == []:
        return outcomes.UNCHECKED
    alternatives = any(field_of(part.metadata, "assertionSet") for part in grading.parts)
    return outcomes.PARTIAL if grading.failures and not alternatives else outcomes.COMPLETED


class _Column(LenientModel):
    provider: str = ""
    label: str = Field("", validation_alias=AliasChoices("label", "display", "raw"))


class _EvalSummary(LenientModel):
    results: list[PromptfooRow]
    columns: list[_Column] = Field(
        default_factory=list, validation_alias=AliasChoices("prompts", AliasPath("table", "head", "prompts"))
    )
    table_rows: list[Any] = Field(default_factory=list, validation_alias=AliasPath("table", "body"))


def read(document: Any, file: ResultFile) -> list[ExternalRun]:
    inner = field_of(document, "results")
    content = inner if isinstance(inner, dict) else document if inner is not None else {"results": document}
    summary = validate(_EvalSummary, content, file.path, TOOL)
    _match_tests(summary.results)
    columns = _by_column(summary)
    _refuse_repeated_rows(columns, file)
    repeats = _repeats(document, columns)
    tasks = _task_ids(summary.results, columns, repeats)
    plan = _plan(document, summary, len(set(tasks.values())), repeats)
    runs = []
    for name, rows in zip(_names(list(columns)), columns.values(), strict=True):
        results = [
            result_of(row, tasks[row.test, turn // repeats], turn % repeats + 1, number)
            for turn, number, row in _turns(rows)
        ]
        ids = list(tasks.values()) if plan.assigned else []
        runs.append(ExternalRun(name, results, mean_credit(TOOL, results), plan, ids))
    return runs


def _match_tests(rows: list[PromptfooRow]) -> None:
    """Rows of one index are one test, even where a provider has changed its variables."""
    tests: dict[int, str] = {}
    for row in rows:
        if row.index is not None:
            row.test = tests.setdefault(row.index, row.test)


def _by_column(summary: _EvalSummary) -> dict[_Key, list[tuple[int, PromptfooRow]]]:
    """The numbered rows of each configuration, also of one that has none."""
    columns: dict[_Key, list[tuple[int, PromptfooRow]]] = defaultdict(list)
    for number, row in enumerate(summary.results, 1):
        listed = summary.columns[row.column] if row.column is not None and row.column < len(summary.columns) else None
        provider = listed.provider if listed and row.own_provider else row.provider_name
        columns[provider, listed.label if listed else row.prompt, row.column].append((number, row))
    indexes = {index for _, _, index in columns}
    if len(columns) < len(summary.columns):
        for index, column in enumerate(summary.columns):
            if index not in indexes and (column.provider, column.label, None) not in columns:
                columns[column.provider, column.label, index] = []
    return dict(sorted(columns.items(), key=lambda item: (item[0][2] or 0, item[0][:2])))


def _refuse_repeated_rows(columns: dict[_Key, list[tuple[int, PromptfooRow]]], file: ResultFile) -> None:
    for rows in columns.values():
        first: dict[int, int] = {}
        for number, row in rows:
            if row.index is not None and first.setdefault(row.index, number) != number:
                raise BadInput(f"{file.path}, result {number}: the same trial as result {first[row.index]}; keep one")


def _names(keys: list[_Key]) -> list[str]:
    prompts = list(dict.fromkeys(prompt for _, prompt, _ in keys))

    def name(provider: str, prompt: str) -> str:
        short = 0 < len(prompt) <= _LONGEST_LABEL and prompt.isprintable()
        return (
            provider
            if len(prompts) == 1
            else f"{provider} / {prompt if short else f'prompt {prompts.index(prompt) + 1}'}"
        )

    return numbered([name(provider, prompt) for provider, prompt, _ in keys])


def _turns(rows: list[tuple[int, PromptfooRow]]) -> list[tuple[int, int, PromptfooRow]]:
    """Each row with how often its test came before. promptfoo gives every repeat an index of its own."""
    seen: Counter[str] = Counter()
    turns = []
    for number, row in sorted(rows, key=lambda each: each[1].index or 0):
        turns.append((seen[row.test], number, row))
        seen[row.test] += 1
    return turns


def _repeats(document: Any, columns: dict[_Key, list[tuple[int, PromptfooRow]]]) -> int:
    """As configured, or else the number of times that every test stands."""
    for path in (("runtimeOptions",), ("config", "commandLineOptions"), ("config", "evaluateOptions")):
        if isinstance(repeat := field_of(document, *path, "repeat"), int) and 1 <= repeat <= 1_000_000:
            return repeat
    return (
        math.gcd(*(count for rows in columns.values() for count in Counter(row.test for _, row in rows).values())) or 1
    )


def _task_ids(
    rows: list[PromptfooRow], columns: dict[_Key, list[tuple[int, PromptfooRow]]], repeats: int
) -> dict[tuple[str, int], str]:
    """An id for each test, and for each further copy of it that is not one of its repeats."""
    titles = {row.test: row.title for row in rows}
    tasks = sorted({(row.test, turn // repeats) for each in columns.values() for turn, _, row in _turns(each)})
    return dict(zip(tasks, numbered([titles[test] for test, _ in tasks]), strict=True))


def _plan(document: Any, summary: _EvalSummary, seen: int, repeats: int) -> Plan:
    """Every configuration gets every test, unless a test names its own providers or prompts."""
    tests = field_of(document, "config", "tests")
    listed = tests if isinstance(tests, list) and all(isinstance(test, dict) for test in tests) else []
    limited = [*listed, field_of(document, "config", "defaultTest"), *(row.test_case for row in summary.results)]
    providers = field_of(document, "config", "providers")
    limited += providers if isinstance(providers, list) else []
    if not (listed or summary.table_rows) or any(
        field_of(each, key) for each in limited for key in ("providers", "prompts")
    ):
        return Plan(repeats=repeats)
    indexed = max([len(summary.table_rows), *(row.index + 1 for row in summary.results if row.index is not None)])
    different = len({json.dumps(test, sort_keys=True) for test in listed})
    tasks = max(seen, different, -(-max(indexed, len(listed)) // repeats))
    return Plan(tasks * repeats, tasks, repeats)
