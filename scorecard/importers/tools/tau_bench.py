"""tau-bench: a list with a reward and a transcript for each trial. The file has no plan."""

import json
from contextlib import suppress
from itertools import pairwise
from typing import Annotated, Any

from pydantic import Field

from scorecard.importers.part import Request
from scorecard.importers.tools import rulings
from scorecard.importers.tools.document import Count, Fields, shaped
from scorecard.importers.tools.headline import mean_credit
from scorecard.importers.tools.result import Result, ToolCall
from scorecard.importers.tools.runs import Run
from scorecard.importers.tools.transcripts import Message, calls_in, last_words

TOOL = "tau-bench"
_REPLY = "API output: "


class _Trial(Fields):
    task_id: str = Field(min_length=1)
    trial: Count = 0
    reward: Annotated[float, Field(ge=0, le=1.000001)] | None = None
    info: dict[str, Any] = Field(default_factory=dict)
    traj: list[Message] = Field(default_factory=list)


def read(document: object, request: Request) -> list[Run]:
    trials = shaped(list[_Trial], document, request.path, TOOL)
    results = [_result(trial, number) for number, trial in enumerate(trials, 1)]
    return [Run(request.default_config, results, mean_credit(TOOL, results))]


def _result(trial: _Trial, number: int) -> Result:
    calls = calls_in(trial.traj, lambda reply: str(reply.content).startswith("Error"))
    return Result(
        trial.task_id,
        _ruling(trial),
        trial.reward,
        repeat=trial.trial + 1,
        place=f"record {number}",
        detail=str(trial.info.get("error") or ""),
        answer=last_words(trial.traj),
        calls=None if calls is None else calls + _actions_in_text(trial.traj),
    )


def _ruling(trial: _Trial) -> rulings.Ruling:
    """The reward is worked out when the conversation ends, so a trial without `reward_info` ran out of steps."""
    if "error" in trial.info:
        return rulings.ERRORED
    if trial.reward == 0 and trial.info.get("reward_info", "unknown") is None:
        return rulings.AT_LIMIT
    return rulings.by_credit(trial.reward)


def _actions_in_text(messages: list[Message]) -> list[ToolCall]:
    """The act and react agents write a call after "Action:", and get its reply as a user's message."""
    calls = []
    for said, reply in pairwise(messages):
        if said.role == "assistant" and reply.role == "user" and str(reply.content).startswith(_REPLY):
            with suppress(ValueError, RecursionError, KeyError, TypeError):
                action = json.loads(str(said.content).rpartition("Action:")[2])
                failed = reply.content.startswith(f"{_REPLY}Error")
                calls.append(ToolCall(str(action["name"]), action["arguments"], not failed))
    return calls
