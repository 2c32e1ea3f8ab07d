"""tau2-bench: the planned tasks, and a simulation for each trial that ran."""

from typing import Annotated, Any

from pydantic import AliasPath, Field

from scorecard.gate.results import Plan
from scorecard.importers.files import ResultFile
from scorecard.importers.tools import outcomes
from scorecard.importers.tools.outcomes import ExternalTrial
from scorecard.importers.tools.runs import ExternalRun, mean_credit
from scorecard.importers.tools.transcripts import TranscriptMessage, calls_in, last_answer
from scorecard.importers.tools.validation import Amount, Count, LenientModel, field_of, validate

TOOL = "tau2-bench"

_FINISHED = ("user_stop", "agent_stop")
# Any other ending, such as a fault of the simulated user or of the provider, says nothing of the agent.
_ENDINGS = {
    "max_steps": outcomes.AT_LIMIT,
    "too_many_errors": outcomes.AT_LIMIT,
    "context_window_exceeded": outcomes.AT_LIMIT,
    "agent_error": outcomes.CRASHED,
    "timeout": outcomes.TIMED_OUT,
}
# For each basis of a reward, the field that holds its checks.
_CHECKS = {
    "DB": "db_check",
    "ENV_ASSERTION": "env_assertions",
    "ACTION": "action_checks",
    "COMMUNICATE": "communicate_checks",
    "NL_ASSERTION": "nl_assertions",
}

_Reward = Annotated[float, Field(ge=0, le=1.000001)] | None


class _IndexEntry(LenientModel):
    """A simulation as the index of a run that is kept as a folder has it."""

    id: str | None = None
    task_id: str = Field(min_length=1)
    trial: Count = 0
    termination_reason: str = ""
    duration: Amount | None = None
    agent_cost: Amount | None = None
    reward: _Reward = None
    reward_info: dict[str, Any] = Field(default_factory=dict)
    messages: list[TranscriptMessage] = Field(default_factory=list)


class _Simulation(_IndexEntry):
    termination_reason: str
    reward: _Reward = Field(None, validation_alias=AliasPath("reward_info", "reward"))


class _Tau2Task(LenientModel):
    id: str


class _RunInfo(LenientModel):
    num_trials: Annotated[Count, Field(ge=1)] | None = None
    agent_info: Any = None
    environment_info: Any = None


class _Tau2Results(LenientModel):
    info: _RunInfo
    tasks: list[_Tau2Task] = Field(default_factory=list)
    simulations: list[_Simulation] = Field(default_factory=list)
    simulation_index: list[_IndexEntry] = Field(default_factory=list)


def read(document: object, file: ResultFile) -> list[ExternalRun]:
    output = validate(_Tau2Results, document, file.path, TOOL)
    results = [_result(entry, number) for number, entry in enumerate(output.simulations or output.simulation_index, 1)]
    ids = list(dict.fromkeys(task.id for task in output.tasks))
    repeats = output.info.num_trials or max((result.repeat for result in results), default=1)
    plan = Plan(len(ids) * repeats, len(ids), repeats) if ids else Plan(repeats=repeats)
    config = str(field_of(output.info.agent_info, "llm") or file.default_config)
    domain = field_of(output.info.environment_info, "domain_name")
    return [ExternalRun(config, results, mean_credit(TOOL, results), plan, ids, domain and str(domain))]


def _result(entry: _IndexEntry, number: int) -> ExternalTrial:
    ended = "" if entry.termination_reason in _FINISHED else entry.termination_reason
    return ExternalTrial(
        entry.task_id,
        _classify(entry),
        None if ended == "infrastructure_error" else entry.reward,
        repeat=entry.trial + 1,
        place=f"simulation {number}",
        detail=ended or str(field_of(entry.reward_info, "info", "error") or ""),
        trial_id=entry.id,
        answer=last_answer(entry.messages),
        seconds=entry.duration,
        cost=entry.agent_cost,
        calls=calls_in(entry.messages, lambda reply: bool(reply.error)),
    )


def _classify(entry: _IndexEntry) -> outcomes.Classification:
    if entry.termination_reason not in _FINISHED:
        return _ENDINGS.get(entry.termination_reason, outcomes.ERRORED)
    if field_of(entry.reward_info, "info", "error"):
        return outcomes.CHECKER_CRASHED
    if entry.reward and _nothing_checked(entry.reward_info):
        return outcomes.UNCHECKED
    return outcomes.by_credit(entry.reward)


def _nothing_checked(reward: dict[str, Any]) -> bool:
    """tau2-bench gives full reward to a task without criteria, and for each basis that has no checks."""
    if field_of(reward, "info", "note") == "No evaluation criteria":
        return True
    basis = reward.get("reward_basis")
    counted = [checks for name, checks in _CHECKS.items() if not isinstance(basis, list) or name in basis]
    return any(checks in reward for checks in _CHECKS.values()) and not any(reward.get(checks) for checks in counted)
