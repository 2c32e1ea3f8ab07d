"""Turns the runs in another tool's file into records, with a note that sets the tool's own figure beside ours."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import product
from pathlib import Path
from typing import NamedTuple

from scorecard.core.errors import BadInput
from scorecard.core.sentences import Sentence
from scorecard.gate.results import COLUMNS, Plan
from scorecard.importers.files import FileResults, ResultFile, json_constant, select_records
from scorecard.importers.tools import outcomes
from scorecard.importers.tools.outcomes import ExternalTrial
from scorecard.importers.tools.transcripts import duplicate_notes, duplicates

MAX_PLANNED = 1_000_000
_TEXTS = ("config", "task_id", "kind", "trial_id", "outcome", "end_type", "reason", "answer", "evidence")
_FIELDS = (*_TEXTS, "repeat", "duplicates", "seconds", "cost")


class ReportedRate(NamedTuple):
    """The pass rate that the tool itself gives, and over how many trials."""

    tool: str
    rate: float
    trials: int


@dataclass
class ExternalRun:
    """One configuration's results in one file."""

    config: str
    results: list[ExternalTrial]
    reported: ReportedRate | None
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


def load_runs(file: ResultFile, runs: list[ExternalRun]) -> FileResults:
    if not any(run.results or run.plan.assigned for run in runs):
        raise BadInput(f"{file.path}: holds no results and no plan; give the file of a run that was started")
    records, notes = [], {}
    for run in runs:
        results = [*(_with_duplicates(result, file) for result in run.results), *_never_run(run, file)]
        records += [_record(run.config, result, file) for result in results]
        notes[run.config] = [
            *reported_rate_notes(file.path, run.reported, results, run.plan.assigned),
            *duplicate_notes(results, file.contract),
            *run.notes,
        ]
    struct = ", ".join(f'"{name}" {COLUMNS[name]}' for name in _FIELDS)
    table = f"{file.prefix}_results"
    rows = json_constant(records, f"struct({struct})[]")
    file.database.execute(f"create table {table} as select unnest({rows}, max_depth := 2)")
    query = select_records({name: f'"{name}"' for name in _FIELDS}, table)
    return FileResults(file, query, {run.config: run.plan for run in runs}, notes, runs[0].subject)


def _with_duplicates(result: ExternalTrial, file: ResultFile) -> ExternalTrial:
    if result.calls is None or not file.contract.write_tools:
        return result
    receipts = duplicates(result.calls, file.contract)
    if receipts and result.classification.end_type == "finished":
        return replace(result, classification=outcomes.DUPLICATED, duplicates=receipts)
    return replace(result, duplicates=receipts)


def _never_run(run: ExternalRun, file: ResultFile) -> list[ExternalTrial]:
    """The planned trials that have no result. Where the plan's ids are not the results', only its size is known."""
    repeats = run.plan.repeats or 1
    if len(run.planned_ids) * repeats > MAX_PLANNED:
        raise BadInput(f"{file.path}: plans more than the limit of {MAX_PLANNED:,} trials; split the run")
    planned = dict.fromkeys(product(run.planned_ids, range(1, repeats + 1))) if run.planned_ids else {}
    seen = {(result.task_id, result.repeat) for result in run.results}
    if not seen <= planned.keys():
        return []
    return [
        ExternalTrial(task_id, outcomes.MISSING, repeat=repeat)
        for task_id, repeat in planned
        if (task_id, repeat) not in seen
    ]


def _record(config: str, result: ExternalTrial, file: ResultFile) -> dict[str, object]:
    cause = result.classification.cause
    reason = cause and ": ".join(filter(None, (cause, " ".join(result.detail[:1000].split())[:300])))
    return {
        **{
            name: getattr(result, name)
            for name in ("task_id", "kind", "trial_id", "repeat", "answer", "seconds", "cost")
        },
        "config": config,
        "outcome": result.classification.outcome,
        "end_type": result.classification.end_type,
        "duplicates": None if result.duplicates is None else len(result.duplicates),
        "reason": ". ".join(filter(None, (reason, *(result.duplicates or ())))) or None,
        "evidence": ", ".join(filter(None, (str(file.path), result.place))),
    }


def mean_credit(tool: str, results: list[ExternalTrial]) -> ReportedRate | None:
    """The figure of a tool that averages over the trials that it scored."""
    credits = [result.credit for result in results if result.credit is not None and math.isfinite(result.credit)]
    return ReportedRate(tool, sum(credits) / len(credits), len(credits)) if credits else None


def _percent(rate: float) -> str:
    return f"{100 * rate:.1f}".removesuffix(".0") + "%"


def reported_rate_notes(
    path: Path, reported: ReportedRate | None, results: list[ExternalTrial], planned: int | None
) -> list[Sentence]:
    if reported is None:
        return []
    total = max(planned or 0, len(results))
    completed = sum(result.classification.outcome == "completed" for result in results)
    unjudged = total - sum(result.classification.outcome != "unjudged" for result in results)
    if 2 * unjudged >= total:
        ours = Sentence("no rate, as {unjudged} of {total} are unjudged", unjudged=unjudged, total=total)
    elif planned:
        ours = Sentence("{rate} of {total} assigned", rate=_percent(completed / total), total=total)
    else:
        ours = Sentence("{rate} of the {total} in the file", rate=_percent(completed / total), total=total)
    both = Sentence(
        "{tool}'s own figure in {file}: {rate} of {trials} run. Here: {ours}.",
        tool=reported.tool,
        file=path.name,
        rate=_percent(reported.rate),
        trials=reported.trials,
        ours=ours,
    )
    same = 2 * unjudged < total and abs(reported.rate - completed / total) < 0.0005
    return [both] if same else [both, _why(results, total)]


def _why(results: list[ExternalTrial], total: int) -> Sentence:
    """Names the trials that the tool credited or left out, and those that are unjudged here."""
    causes = Counter(
        result.classification.cause
        for result in results
        if result.classification.cause and (result.credit != 0 or result.classification.outcome == "unjudged")
    )
    causes[outcomes.NO_RESULT] += total - len(results)
    reasons = [
        Sentence("{count} {cause}", count=count, cause=cause) for cause, count in sorted(causes.items()) if count
    ]
    if not reasons:
        return Sentence("The two differ because the tool's figure is not the share of its own rows that passed.")
    listed = reduce(lambda first, second: Sentence("{first}; {second}", first=first, second=second), reasons)
    return Sentence("The two differ because these trials count here, and not as completed: {reasons}.", reasons=listed)
