"""Reads Inspect AI's logs: one JSON document, or an `.eval` zip whose samples are read one at a time.

Outcomes come from the samples. The header gives only the plan and Inspect's own figure.
"""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, TypeVar

from pydantic import AliasPath, Field, field_validator

from scorecard.core.errors import BadInput, suggestion
from scorecard.core.files import MIB, parse_json_file
from scorecard.core.sentences import Sentence
from scorecard.gate.results import Plan
from scorecard.importers.files import ResultFile
from scorecard.importers.tools import outcomes
from scorecard.importers.tools.outcomes import ExternalTrial, TranscriptCall
from scorecard.importers.tools.runs import ExternalRun, ReportedRate
from scorecard.importers.tools.transcripts import TranscriptMessage, calls_in, last_answer
from scorecard.importers.tools.validation import Amount, Count, LenientModel, field_of, validate
from scorecard.sheets.archive import Archive

_LETTERS = {"C": 1.0, "P": 0.5, "I": 0.0, "N": 0.0}
_WORDS = {"yes": 1.0, "true": 1.0, "no": 0.0, "false": 0.0}
_REASONS = {
    "grader_failed": outcomes.CHECKER_CRASHED,
    "scoring_failed": outcomes.CHECKER_CRASHED,
    "excluded": outcomes.WITHDRAWN,
}
TOOL = "Inspect"

# Every other limit is one of messages, turns, tokens, context or cost.
_LIMITS = {"time": outcomes.TIMED_OUT, "working": outcomes.TIMED_OUT, "operator": outcomes.WITHDRAWN}
_Epoch = Annotated[Count, Field(ge=1)]
T = TypeVar("T")

MAX_UNPACKED = 8192 * MIB
_SAMPLE = re.compile(r"samples/.*_epoch_\d+(/sample)?\.json", re.DOTALL)


class InspectScore(LenientModel):
    """What one scorer gave one sample."""

    value: Any = None
    explanation: str = ""
    reason: str = ""


class ScoreName(NamedTuple):
    """A score that `--scorer` can name."""

    scorer: str
    key: str | None
    """For a scorer that gives several named values, the one that counts."""

    def __str__(self) -> str:
        return self.scorer if self.key is None else f"{self.scorer}.{self.key}"


def choose_score(scores: Iterable[Mapping[str, InspectScore]], file: ResultFile) -> ScoreName | None:
    """The score that decides, or None if nothing was scored."""
    found = {
        ScoreName(name, key): None
        for each in scores
        for name, score in each.items()
        for key in (score.value if isinstance(score.value, dict) else [None])
    }
    with_keys = {choice.scorer for choice in found if choice.key is not None}
    choices = {str(choice): choice for choice in found if choice.key is not None or choice.scorer not in with_keys}
    asked = file.scorer
    fitting = [choices[asked]] if asked in choices else [each for each in choices.values() if asked in (None, *each)]
    if choices and not fitting:
        raise BadInput(f'{file.path}: has no score "{asked}"; {suggestion(asked or "", choices)}')
    if len(fitting) > 1:
        names = ", ".join(map(str, fitting))
        raise BadInput(f"{file.path}: has several scores ({names}); choose_score the one that decides with --scorer")
    return fitting[0] if fitting else None


def credit_of(score: InspectScore, choice: ScoreName, where: str) -> float | None:
    """From 0 to 1, or None for a value that Inspect itself cannot turn into a number."""
    value: Any = score.value.get(choice.key) if isinstance(score.value, dict) else score.value
    if isinstance(value, str):
        value = _LETTERS.get(value, _WORDS.get(value.lower(), value))
    credit = math.nan
    with suppress(TypeError, ValueError, OverflowError):
        credit = float(value)
    if credit < 0 or credit > 1:
        raise BadInput(
            f'{where}: the score "{choice}" is {credit:g}, so it does not run from 0 to 1 and names no pass; '
            "choose_score a pass-or-fail score with --scorer, or score the log again with one"
        )
    return None if math.isnan(credit) else credit


def classify_score(score: InspectScore, credit: float | None) -> outcomes.Classification:
    return _REASONS.get(score.reason) or outcomes.by_credit(credit)


class _Usage(LenientModel):
    total_cost: Amount | None = None


class _ToolEvent(LenientModel):
    function: str
    arguments: Any = None
    error: Any = None
    failed: bool = False
    pending: bool = False


class InspectSample(LenientModel):
    """One epoch of one sample, which is a trial here."""

    id: str = Field(min_length=1)
    epoch: _Epoch = 1
    uuid: str | None = None
    kind: Any = Field(None, validation_alias=AliasPath("metadata", "kind"))
    answer: str | None = Field(None, validation_alias=AliasPath("output", "completion"))
    scores: dict[str, InspectScore] = Field(default_factory=dict)
    error: Any = None
    limit: Any = None
    invalidation: Any = None
    total_time: Amount | None = None
    model_usage: dict[str, _Usage] = Field(default_factory=dict)
    messages: list[TranscriptMessage] = Field(default_factory=list)
    events: list[_ToolEvent] = Field(default_factory=list)

    @field_validator("events", mode="before")
    @classmethod
    def _only_tool_events(cls, events: Any) -> Any:
        return [event for event in events if field_of(event, "event") == "tool"] if isinstance(events, list) else events


class _EvalSpec(LenientModel):
    task: str | None = None
    model: str = Field(min_length=1)
    sample_ids: list[str] | None = Field(None, validation_alias=AliasPath("dataset", "sample_ids"))
    epochs: _Epoch | None = Field(None, validation_alias=AliasPath("config", "epochs"))


class _ScoreSummary(LenientModel):
    name: str = ""
    scorer: str = ""
    metrics: Any = None


class _EvalResults(LenientModel):
    total_samples: Count = 0
    completed_samples: Count = 0
    scores: list[_ScoreSummary] = Field(default_factory=list)


class InspectLog(LenientModel):
    """An evaluation's log: its header, and its samples."""

    status: str = "started"
    eval: _EvalSpec
    results: _EvalResults = Field(default_factory=_EvalResults)
    total_samples: Count = 0
    """Includes samples that were added while it ran."""
    samples: list[InspectSample] = Field(default_factory=list)


def read(document: object, file: ResultFile) -> list[ExternalRun]:
    return [run_of(validate(InspectLog, document, file.path, TOOL), file)]


def run_of(log: InspectLog, file: ResultFile) -> ExternalRun:
    choice = choose_score((sample.scores for sample in log.samples), file)
    results = [_result(sample, choice, file) for sample in log.samples]
    ids = list(dict.fromkeys(log.eval.sample_ids or ()))
    epochs = log.eval.epochs or max((sample.epoch for sample in log.samples), default=1)
    assigned = max(len(ids) * epochs or log.results.total_samples, log.total_samples)
    plan = Plan(assigned, -(-assigned // epochs), epochs) if assigned else Plan(repeats=epochs)
    unfinished = Sentence('Inspect gives the status of this run as "{status}".', status=log.status)
    notes = [] if log.status == "success" else [unfinished]
    return ExternalRun(log.eval.model, results, _reported_rate(log.results, choice), plan, ids, log.eval.task, notes)


def _result(sample: InspectSample, choice: ScoreName | None, file: ResultFile) -> ExternalTrial:
    place = f"sample {sample.id}, epoch {sample.epoch}"
    score = sample.scores.get(choice.scorer, InspectScore()) if choice else InspectScore()
    credit = credit_of(score, choice, f"{file.path}, {place}") if choice else None
    costs = [usage.total_cost for usage in sample.model_usage.values()]
    return ExternalTrial(
        sample.id,
        _ending(sample) or classify_score(score, credit),
        credit,
        repeat=sample.epoch,
        place=place,
        detail=str(field_of(sample.error, "message") or field_of(sample.limit, "type") or score.explanation),
        kind=sample.kind if isinstance(sample.kind, str) else None,
        trial_id=sample.uuid,
        answer=sample.answer or last_answer(sample.messages),
        seconds=sample.total_time,
        cost=sum(filter(None, costs)) if costs and None not in costs else None,
        calls=_calls(sample),
    )


def _ending(sample: InspectSample) -> outcomes.Classification | None:
    """Inspect scores a sample that hit a limit, and can score one that raised an error. Neither is a pass."""
    if sample.invalidation is not None:
        return outcomes.WITHDRAWN
    if sample.error is not None:
        return outcomes.ERRORED
    return None if sample.limit is None else _LIMITS.get(str(field_of(sample.limit, "type")), outcomes.AT_LIMIT)


def _calls(sample: InspectSample) -> list[TranscriptCall] | None:
    """Events hold the calls of sub-agents too. Messages hold those of agents that run their own tools."""
    from_events = [
        TranscriptCall(event.function, event.arguments, not (event.error or event.failed or event.pending))
        for event in sample.events
    ]
    from_messages = calls_in(sample.messages, lambda reply: bool(reply.error))
    return from_events if len(from_events) > len(from_messages or ()) else from_messages


def _reported_rate(results: _EvalResults, choice: ScoreName | None) -> ReportedRate | None:
    for summary in results.scores:
        if choice is None or (summary.scorer or summary.name, summary.name) == (
            choice.scorer,
            choice.key or choice.scorer,
        ):
            for metric in ("accuracy", "mean"):
                rate = field_of(summary.metrics, metric, "value")
                if isinstance(rate, int | float) and 0 <= rate <= 1:
                    return ReportedRate(TOOL, rate, results.completed_samples)
    return None


def read_archive(archive: Archive, header: str, file: ResultFile) -> list[ExternalRun]:
    archive.refuse_above(MAX_UNPACKED)
    log = _member(InspectLog, archive, header)
    log.samples = [_slim(_member(InspectSample, archive, name)) for name in archive.members if _SAMPLE.fullmatch(name)]
    return [run_of(log, file)]


def _member(shape: type[T], archive: Archive, name: str) -> T:
    where = f"{archive.path}, {name}"
    return validate(shape, parse_json_file(archive.read(name).decode(), where), where, TOOL)


def _slim(sample: InspectSample) -> InspectSample:
    """Prompts and tool replies are most of a log, and nothing reads them."""
    for message in sample.messages:
        if message.role != "assistant":
            message.content = None
    return sample
