"""tau-bench: a list with a reward and a transcript for each trial. The file has no plan."""

import json
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from scorecard.importers.files import ResultFile
from scorecard.importers.tools import outcomes
from scorecard.importers.tools.outcomes import ExternalTrial, TranscriptCall
from scorecard.importers.tools.runs import ExternalRun, mean_credit
from scorecard.importers.tools.transcripts import TranscriptMessage, calls_in, last_answer
from scorecard.importers.tools.validation import Count, LenientModel, validate

TOOL = "tau-bench"
_REPLY = "API output: "


class _TauTrial(LenientModel):
    task_id: str = Field(min_length=1)
    trial: Count = 0
    reward: Annotated[float, Field(ge=0, le=1.000001)] | None = None
    info: dict[str, Any] = Field(default_factory=dict)
    traj: list[TranscriptMessage] = Field(default_factory=list)


def read(document: object, file: ResultFile) -> list[ExternalRun]:
    trials = validate(list[_TauTrial], document, file.path, TOOL)
    results = [_result(trial, number) for number, trial in enumerate(trials, 1)]
    return [ExternalRun(file.default_config, results, mean_credit(TOOL, results))]


def _result(trial: _TauTrial, number: int) -> ExternalTrial:
    calls = calls_in(trial.traj, lambda reply: str(reply.content).startswith("Error"))
    return ExternalTrial(
        trial.task_id,
        _classify(trial),
        trial.reward,
        repeat=trial.trial + 1,
        place=f"record {number}",
        detail=str(trial.info.get("error") or ""),
        answer=last_answer(trial.traj),
        calls=None if calls is None else calls + _actions_in_text(trial.traj),
    )


def _classify(trial: _TauTrial) -> outcomes.Classification:
    """The reward is worked out when the conversation ends, so a trial without `reward_info` ran out of steps."""
    if "error" in trial.info:
        return outcomes.ERRORED
    if trial.reward == 0 and trial.info.get("reward_info", "unknown") is None:
        return outcomes.AT_LIMIT
    return outcomes.by_credit(trial.reward)


def _actions_in_text(messages: list[TranscriptMessage]) -> list[TranscriptCall]:
    """The act and react agents write a call after "Action:", and get its reply as a user's message."""
    calls = []
    for said, reply in pairwise(messages):
        if said.role == "assistant" and reply.role == "user" and str(reply.content).startswith(_REPLY):
            with suppress(ValueError, RecursionError, KeyError, TypeError):
                action = json.loads(str(said.content).rpartition("Action:")[2])
                failed = reply.content.startswith(f"{_REPLY}Error")
                calls.append(TranscriptCall(str(action["name"]), action["arguments"], not failed))
    return calls
