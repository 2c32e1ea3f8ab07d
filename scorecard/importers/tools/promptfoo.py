"""promptfoo's JSON output, versions 2 and 3. A provider with a prompt is one configuration."""

import json
import math
from collections import Counter, defaultdict
from typing import Any

from pydantic import AliasChoices, AliasPath, Field

from scorecard.core.errors import BadInput
from scorecard.gate.results import Plan
from scorecard.importers.part import Request
from scorecard.importers.tools.document import Fields, field_of, shaped
from scorecard.importers.tools.headline import mean_credit
from scorecard.importers.tools.promptfoo_rows import Row, result_of
from scorecard.importers.tools.runs import Run, numbered

TOOL = "promptfoo"
_LONGEST_LABEL = 40

_Key = tuple[str, str, int | None]
"""A provider, a prompt, and the index of their column where the file has it."""


class _Column(Fields):
    provider: str = ""
    label: str = Field("", validation_alias=AliasChoices("label", "display", "raw"))


class _Summary(Fields):
    results: list[Row]
    columns: list[_Column] = Field(
        default_factory=list, validation_alias=AliasChoices("prompts", AliasPath("table", "head", "prompts"))
    )
    table_rows: list[Any] = Field(default_factory=list, validation_alias=AliasPath("table", "body"))


def read(document: Any, request: Request) -> list[Run]:
    inner = field_of(document, "results")
    summary = inner if isinstance(inner, dict) else document if inner is not None else {"results": document}
    file = shaped(_Summary, summary, request.path, TOOL)
    _match_tests(file.results)
    columns = _by_column(file)
    _refuse_repeated_rows(columns, request)
    repeats = _repeats(document, columns)
    tasks = _task_ids(file.results, columns, repeats)
    plan = _plan(document, file, len(set(tasks.values())), repeats)
    runs = []
    for name, rows in zip(_names(list(columns)), columns.values(), strict=True):
        results = [
            result_of(row, tasks[row.test, turn // repeats], turn % repeats + 1, number)
            for turn, number, row in _turns(rows)
        ]
        ids = list(tasks.values()) if plan.assigned else []
        runs.append(Run(name, results, mean_credit(TOOL, results), plan, ids))
    return runs


def _match_tests(rows: list[Row]) -> None:
    """Rows of one index are one test, even where a provider has changed its variables."""
    tests: dict[int, str] = {}
    for row in rows:
        if row.index is not None:
            row.test = tests.setdefault(row.index, row.test)


def _by_column(file: _Summary) -> dict[_Key, list[tuple[int, Row]]]:
    """The numbered rows of each configuration, also of one that has none."""
    columns: dict[_Key, list[tuple[int, Row]]] = defaultdict(list)
    for number, row in enumerate(file.results, 1):
        listed = file.columns[row.column] if row.column is not None and row.column < len(file.columns) else None
        provider = listed.provider if listed and row.own_provider else row.provider_name
        columns[provider, listed.label if listed else row.prompt, row.column].append((number, row))
    indexes = {index for _, _, index in columns}
    if len(columns) < len(file.columns):
        for index, column in enumerate(file.columns):
            if index not in indexes and (column.provider, column.label, None) not in columns:
                columns[column.provider, column.label, index] = []
    return dict(sorted(columns.items(), key=lambda item: (item[0][2] or 0, item[0][:2])))


def _refuse_repeated_rows(columns: dict[_Key, list[tuple[int, Row]]], request: Request) -> None:
    for rows in columns.values():
        first: dict[int, int] = {}
        for number, row in rows:
            if row.index is not None and first.setdefault(row.index, number) != number:
                raise BadInput(
                    f"{request.path}, result {number}: the same trial as result {first[row.index]}; keep one"
                )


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


def _turns(rows: list[tuple[int, Row]]) -> list[tuple[int, int, Row]]:
    """Each row with how often its test came before. promptfoo gives every repeat an index of its own."""
    seen: Counter[str] = Counter()
    turns = []
    for number, row in sorted(rows, key=lambda each: each[1].index or 0):
        turns.append((seen[row.test], number, row))
        seen[row.test] += 1
    return turns


def _repeats(document: Any, columns: dict[_Key, list[tuple[int, Row]]]) -> int:
    """As configured, or else the number of times that every test stands."""
    for path in (("runtimeOptions",), ("config", "commandLineOptions"), ("config", "evaluateOptions")):
        if isinstance(repeat := field_of(document, *path, "repeat"), int) and 1 <= repeat <= 1_000_000:
            return repeat
    return (
        math.gcd(*(count for rows in columns.values() for count in Counter(row.test for _, row in rows).values())) or 1
    )


def _task_ids(rows: list[Row], columns: dict[_Key, list[tuple[int, Row]]], repeats: int) -> dict[tuple[str, int], str]:
    """An id for each test, and for each further copy of it that is not one of its repeats."""
    titles = {row.test: row.title for row in rows}
    tasks = sorted({(row.test, turn // repeats) for each in columns.values() for turn, _, row in _turns(each)})
    return dict(zip(tasks, numbered([titles[test] for test, _ in tasks]), strict=True))


def _plan(document: Any, file: _Summary, seen: int, repeats: int) -> Plan:
    """Every configuration gets every test, unless a test names its own providers or prompts."""
    tests = field_of(document, "config", "tests")
    listed = tests if isinstance(tests, list) and all(isinstance(test, dict) for test in tests) else []
    limited = [*listed, field_of(document, "config", "defaultTest"), *(row.test_case for row in file.results)]
    providers = field_of(document, "config", "providers")
    limited += providers if isinstance(providers, list) else []
    if not (listed or file.table_rows) or any(
        field_of(each, key) for each in limited for key in ("providers", "prompts")
    ):
        return Plan(repeats=repeats)
    indexed = max([len(file.table_rows), *(row.index + 1 for row in file.results if row.index is not None)])
    different = len({json.dumps(test, sort_keys=True) for test in listed})
    tasks = max(seen, different, -(-max(indexed, len(listed)) // repeats))
    return Plan(tasks * repeats, tasks, repeats)
