"""Inspect AI's logs. Outcomes come from the samples; the header gives only the plan and Inspect's own figure."""

from typing import Annotated, Any

from pydantic import AliasPath, Field, field_validator

from scorecard.core.sentences import Sentence
from scorecard.gate.results import Plan
from scorecard.importers.part import Request
from scorecard.importers.tools import rulings
from scorecard.importers.tools.document import Amount, Count, Fields, field_of, shaped
from scorecard.importers.tools.headline import Headline
from scorecard.importers.tools.inspect_scores import Choice, Score, choose, credit_of, ruling_of
from scorecard.importers.tools.result import Result, ToolCall
from scorecard.importers.tools.runs import Run
from scorecard.importers.tools.transcripts import Message, calls_in, last_words

TOOL = "Inspect"

# Every other limit is one of messages, turns, tokens, context or cost.
_LIMITS = {"time": rulings.TIMED_OUT, "working": rulings.TIMED_OUT, "operator": rulings.WITHDRAWN}
_Epoch = Annotated[Count, Field(ge=1)]


class _Usage(Fields):
    total_cost: Amount | None = None


class _ToolEvent(Fields):
    function: str
    arguments: Any = None
    error: Any = None
    failed: bool = False
    pending: bool = False


class Sample(Fields):
    id: str = Field(min_length=1)
    epoch: _Epoch = 1
    uuid: str | None = None
    kind: Any = Field(None, validation_alias=AliasPath("metadata", "kind"))
    answer: str | None = Field(None, validation_alias=AliasPath("output", "completion"))
    scores: dict[str, Score] = Field(default_factory=dict)
    error: Any = None
    limit: Any = None
    invalidation: Any = None
    total_time: Amount | None = None
    model_usage: dict[str, _Usage] = Field(default_factory=dict)
    messages: list[Message] = Field(default_factory=list)
    events: list[_ToolEvent] = Field(default_factory=list)

    @field_validator("events", mode="before")
    @classmethod
    def _only_tool_events(cls, events: Any) -> Any:
        return [event for event in events if field_of(event, "event") == "tool"] if isinstance(events, list) else events


class _Spec(Fields):
    task: str | None = None
    model: str = Field(min_length=1)
    sample_ids: list[str] | None = Field(None, validation_alias=AliasPath("dataset", "sample_ids"))
    epochs: _Epoch | None = Field(None, validation_alias=AliasPath("config", "epochs"))


class _Summary(Fields):
    name: str = ""
    scorer: str = ""
    metrics: Any = None


class _Results(Fields):
    total_samples: Count = 0
    completed_samples: Count = 0
    scores: list[_Summary] = Field(default_factory=list)


class Log(Fields):
    status: str = "started"
    eval: _Spec
    results: _Results = Field(default_factory=_Results)
    total_samples: Count = 0
    """Includes samples that were added while it ran."""
    samples: list[Sample] = Field(default_factory=list)


def read(document: object, request: Request) -> list[Run]:
    return [run_of(shaped(Log, document, request.path, TOOL), request)]


def run_of(log: Log, request: Request) -> Run:
    choice = choose((sample.scores for sample in log.samples), request)
    results = [_result(sample, choice, request) for sample in log.samples]
    ids = list(dict.fromkeys(log.eval.sample_ids or ()))
    epochs = log.eval.epochs or max((sample.epoch for sample in log.samples), default=1)
    assigned = max(len(ids) * epochs or log.results.total_samples, log.total_samples)
    plan = Plan(assigned, -(-assigned // epochs), epochs) if assigned else Plan(repeats=epochs)
    unfinished = Sentence('Inspect gives the status of this run as "{status}".', status=log.status)
    notes = [] if log.status == "success" else [unfinished]
    return Run(log.eval.model, results, _headline(log.results, choice), plan, ids, log.eval.task, notes)


def _result(sample: Sample, choice: Choice | None, request: Request) -> Result:
    place = f"sample {sample.id}, epoch {sample.epoch}"
    score = sample.scores.get(choice.scorer, Score()) if choice else Score()
    credit = credit_of(score, choice, f"{request.path}, {place}") if choice else None
    costs = [usage.total_cost for usage in sample.model_usage.values()]
    return Result(
        sample.id,
        _ending(sample) or ruling_of(score, credit),
        credit,
        repeat=sample.epoch,
        place=place,
        detail=str(field_of(sample.error, "message") or field_of(sample.limit, "type") or score.explanation),
        kind=sample.kind if isinstance(sample.kind, str) else None,
        trial_id=sample.uuid,
        answer=sample.answer or last_words(sample.messages),
        seconds=sample.total_time,
        cost=sum(filter(None, costs)) if costs and None not in costs else None,
        calls=_calls(sample),
    )


def _ending(sample: Sample) -> rulings.Ruling | None:
    """Inspect scores a sample that hit a limit, and can score one that raised an error. Neither is a pass."""
    if sample.invalidation is not None:
        return rulings.WITHDRAWN
    if sample.error is not None:
        return rulings.ERRORED
    return None if sample.limit is None else _LIMITS.get(str(field_of(sample.limit, "type")), rulings.AT_LIMIT)


def _calls(sample: Sample) -> list[ToolCall] | None:
    """Events hold the calls of sub-agents too. Messages hold those of agents that run their own tools."""
    from_events = [
        ToolCall(event.function, event.arguments, not (event.error or event.failed or event.pending))
        for event in sample.events
    ]
    from_messages = calls_in(sample.messages, lambda reply: bool(reply.error))
    return from_events if len(from_events) > len(from_messages or ()) else from_messages


def _headline(results: _Results, choice: Choice | None) -> Headline | None:
    for summary in results.scores:
        if choice is None or (summary.scorer or summary.name, summary.name) == (
            choice.scorer,
            choice.key or choice.scorer,
        ):
            for metric in ("accuracy", "mean"):
                rate = field_of(summary.metrics, metric, "value")
                if isinstance(rate, int | float) and 0 <= rate <= 1:
                    return Headline(TOOL, rate, results.completed_samples)
    return None
