"""What a tool's reader gives, and how that becomes records."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import product

from scorecard.core.errors import BadInput
from scorecard.core.sentences import Sentence
from scorecard.gate.results import COLUMNS, Plan
from scorecard.importers.part import Part, Request, json_constant, select_records
from scorecard.importers.tools import rulings
from scorecard.importers.tools.headline import Headline, headline_notes
from scorecard.importers.tools.result import Result
from scorecard.importers.tools.transcripts import duplicate_notes, duplicates

MAX_PLANNED = 1_000_000
_TEXTS = ("config", "task_id", "kind", "trial_id", "outcome", "end_type", "reason", "answer", "evidence")
_FIELDS = (*_TEXTS, "repeat", "duplicates", "seconds", "cost")


@dataclass
class Run:
    """One configuration's results in one file."""

    config: str
    results: list[Result]
    headline: Headline | None
    plan: Plan = field(default_factory=Plan)
    planned_ids: list[str] = field(default_factory=list)
    subject: str | None = None
    """The benchmark or task that the ids belong to."""
    notes: list[Sentence] = field(default_factory=list)


def numbered(names: list[str]) -> list[str]:
    """The names, with a number after any that came before."""
    uses: Counter[str] = Counter()
    taken, unique = set(names), []
    for name in names:
        uses[name] += 1
        while uses[name] > 1 and f"{name} #{uses[name]}" in taken:
            uses[name] += 1
        unique.append(name if uses[name] == 1 else f"{name} #{uses[name]}")
    return unique


def tool_part(request: Request, runs: list[Run]) -> Part:
    if not any(run.results or run.plan.assigned for run in runs):
        raise BadInput(f"{request.path}: holds no results and no plan; give the file of a run that was started")
    records, notes = [], {}
    for run in runs:
        results = [*(_with_duplicates(result, request) for result in run.results), *_never_run(run, request)]
        records += [_record(run.config, result, request) for result in results]
        notes[run.config] = [
            *headline_notes(request.path, run.headline, results, run.plan.assigned),
            *duplicate_notes(results, request.contract),
            *run.notes,
        ]
    struct = ", ".join(f'"{name}" {COLUMNS[name]}' for name in _FIELDS)
    table = f"{request.prefix}_results"
    rows = json_constant(records, f"struct({struct})[]")
    request.database.execute(f"create table {table} as select unnest({rows}, max_depth := 2)")
    query = select_records({name: f'"{name}"' for name in _FIELDS}, table)
    return Part(request, query, {run.config: run.plan for run in runs}, notes, runs[0].subject)


def _with_duplicates(result: Result, request: Request) -> Result:
    if result.calls is None or not request.contract.write_tools:
        return result
    receipts = duplicates(result.calls, request.contract)
    if receipts and result.ruling.end_type == "finished":
        return replace(result, ruling=rulings.DUPLICATED, duplicates=receipts)
    return replace(result, duplicates=receipts)


def _never_run(run: Run, request: Request) -> list[Result]:
    """The planned trials that have no result. Where the plan's ids are not the results', only its size is known."""
    repeats = run.plan.repeats or 1
    if len(run.planned_ids) * repeats > MAX_PLANNED:
        raise BadInput(f"{request.path}: plans more than the limit of {MAX_PLANNED:,} trials; split the run")
    planned = dict.fromkeys(product(run.planned_ids, range(1, repeats + 1))) if run.planned_ids else {}
    seen = {(result.task_id, result.repeat) for result in run.results}
    if not seen <= planned.keys():
        return []
    return [
        Result(task_id, rulings.MISSING, repeat=repeat) for task_id, repeat in planned if (task_id, repeat) not in seen
    ]


def _record(config: str, result: Result, request: Request) -> dict[str, object]:
    cause = result.ruling.cause
    reason = cause and ": ".join(filter(None, (cause, " ".join(result.detail[:1000].split())[:300])))
    return {
        **{
            name: getattr(result, name)
            for name in ("task_id", "kind", "trial_id", "repeat", "answer", "seconds", "cost")
        },
        "config": config,
        "outcome": result.ruling.outcome,
        "end_type": result.ruling.end_type,
        "duplicates": None if result.duplicates is None else len(result.duplicates),
        "reason": ". ".join(filter(None, (reason, *(result.duplicates or ())))) or None,
        "evidence": ", ".join(filter(None, (str(request.path), result.place))),
    }
