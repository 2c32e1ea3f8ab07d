"""A run from start to verdict: load, calibrate, seal, work through the schedule, judge."""

import re
import secrets
import sys
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

from scorecard.agents.catalogue import load_agents
from scorecard.calibration.taskset import calibrate_taskset
from scorecard.checks.outcome import JUDGE_VERSION
from scorecard.core.errors import BadInput, suggestion
from scorecard.gate.contract import Contract
from scorecard.gate.scorecard import Scorecard
from scorecard.runner.executors import check_reachable, open_executor
from scorecard.runner.job import Job
from scorecard.runner.loop import Interrupted, work_through
from scorecard.runner.preparing import check_plan, hopeless_clauses, limits_of, prepare_job
from scorecard.runner.progress import progress_bar
from scorecard.runner.recorder import Recorder
from scorecard.runner.sealing import check_unchanged, sealed_configs
from scorecard.runner.stopping import Budget, IncidentWatch, check_permission
from scorecard.scoring.run_score import score_run
from scorecard.spec.loading import load_taskset
from scorecard.spec.validation import load
from scorecard.store.entries import Finished, Resumed, event_entry
from scorecard.store.ledger import Ledger, open_ledger
from scorecard.store.opening import find_run
from scorecard.store.seal import Schedule, Seal, SealedWork, seal_entry
from scorecard.store.stored_run import StoredRun
from scorecard.worlds.opening import open_lanes, reserving

RUN_NAME = re.compile(r"\w[\w .+@=,-]{0,99}")
DEFAULT_JOBS = 4
MAX_JOBS = 1000


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def run(
    taskset: str | Path,
    *,
    agents: str | Path,
    contract: str | Path,
    name: str | None = None,
    repeats: int | None = None,
    seed: int | None = None,
    jobs: int = DEFAULT_JOBS,
    time_limit: float | None = None,
    fail: Sequence[str] = (),
    max_cost: float | None = None,
    resume: bool = False,
    by: str | None = None,
    allow_reset: bool = False,
    listen: str | None = None,
    cluster: str | None = None,
    config: str | None = None,
    ledger: str | Path | None = None,
    progress: bool = False,
) -> Scorecard:
    """Run each configuration of the agents file on each task, record it all in the ledger, and give the scorecard.

    The arguments are the flags of `scorecard run`. Raises `BadInput`, before anything is written, for input that
    cannot be used. Ctrl-C raises `KeyboardInterrupt` once every trial that had ended is in the ledger.
    """
    loaded, terms = load_taskset(Path(taskset)), load(Contract, Path(contract))
    configurations = load_agents(Path(agents), loaded.taskset)
    terms.check_configs(configurations)
    _check_options(name, jobs, max_cost, by, resume)
    if config is not None and config not in configurations:
        raise BadInput(f'--config "{config}" is not in {agents}; {suggestion(config, configurations)}')
    lanes = open_lanes(loaded, allow_reset=allow_reset)
    with open_ledger(ledger) as store:
        earlier = find_run(store, name) if resume else None
        limits = limits_of(loaded.taskset, repeats, time_limit, fail, earlier.seal.limits if earlier else None)
        started = earlier.seal.started if earlier else datetime.now().astimezone()
        job = prepare_job(loaded, configurations, limits, started.date(), Path(contract), store.database, lanes)
        job = replace(job, listen=listen, cluster=cluster)
        check_reachable(job)
        if not earlier:
            check_plan(job, terms, Path(contract))
            for problem in hopeless_clauses(job, terms):
                warn(f"{contract}: {problem}")
        name = earlier.name if earlier else name or _free_name(store, loaded.taskset.name)
        with store.database.exclusive(f"run {name}") as held:
            if not held:
                raise BadInput(f'run "{name}" is under way in another process; wait for that one to end')
            with reserving(loaded, lanes, store.database):
                stored = (
                    _reopen(earlier, job, terms, seed, by) if earlier else _seal(name, started, job, terms, seed, store)
                )
                _execute(stored, job, jobs, Budget(max_cost), Path(contract).absolute().parent, progress)
                return _finish(stored, config)


def _check_options(name: str | None, jobs: int, max_cost: float | None, by: str | None, resume: bool) -> None:
    if name is not None and (not RUN_NAME.fullmatch(name) or name != name.strip()):
        raise BadInput(f'"{name}" cannot name a run; use up to 100 letters, digits, spaces, dots and dashes')
    if not 1 <= jobs <= MAX_JOBS:
        raise BadInput(f"--jobs must be from 1 to {MAX_JOBS}, not {jobs}")
    if max_cost is not None and not max_cost > 0:
        raise BadInput(f"--max-cost must be above 0, not {max_cost}")
    if by is not None and not (resume and by.strip()):
        raise BadInput("--by names who lets a halted run go on; give it a name, and add --resume")


def _free_name(store: Ledger, taskset: str) -> str:
    stem = f"{re.sub(r'[^0-9A-Za-z가-힣]+', '-', taskset).strip('-')[:60] or 'run'}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    return f"{stem}-{secrets.token_hex(2)}" if store.chain(stem) else stem


def _seal(name: str, started: datetime, job: Job, contract: Contract, seed: int | None, store: Ledger) -> StoredRun:
    if store.chain(name):
        raise BadInput(
            f'the ledger already has a run "{name}"; choose another --name, or add --resume to go on with it'
        )
    taskset, configurations = job.loaded.taskset, job.configurations.values()
    environments = [
        *(config.agent_env.env for config in configurations),
        *(one.variables for one in job.access.lanes),
    ]
    calibration = calibrate_taskset(job.loaded, environments).summary()
    if not calibration.ok:
        tasks = ", ".join(calibration.unsound_tasks[:10])
        warn(f"calibration failed for {tasks}, so this run cannot reach LIMITED_PILOT; `scorecard calibrate` says why")
    seal = Seal(
        run=name,
        started=started,
        release=version("scorecard"),
        taskset=taskset.name,
        taskset_digest=taskset.digest,
        split=taskset.split,
        contract=contract,
        configs=sealed_configs(job, store),
        limits=job.limits,
        seed=secrets.randbelow(10**9) if seed is None else seed,
        calibration=calibration,
        judge_version=JUDGE_VERSION,
    )
    schedule = Schedule.shuffled(list(seal.configs), len(taskset.tasks), job.limits.repeats, seal.seed)
    entry = seal_entry(seal, SealedWork(taskset=taskset, schedule=schedule))
    return StoredRun(store.append(name, entry, taskset=taskset.name), store)


def _reopen(stored: StoredRun, job: Job, contract: Contract, seed: int | None, by: str | None) -> StoredRun:
    stored.chain.refresh()
    check_unchanged(stored, job, contract, seed)
    check_permission(stored, by)
    stored.chain.append(event_entry("resume", Resumed(by=by)))
    return stored


def _finish(stored: StoredRun, config: str | None) -> Scorecard:
    scorecard = score_run(stored, config=config)
    verdicts = {name: card.verdict for name, card in scorecard.configs.items()}
    stored.chain.append(event_entry("finish", Finished(verdicts=verdicts)))
    if scorecard.run:
        scorecard.run.digest = stored.chain.head
    return scorecard


def _execute(stored: StoredRun, job: Job, jobs: int, budget: Budget, contract_folder: Path, progress: bool) -> None:
    if exposed := [name for name, config in job.configurations.items() if config.agent.sandboxed is False]:
        warn(f"not sandboxed, so the answer key may be within reach of: {', '.join(exposed)}")
    recorder = Recorder(stored)
    watch = IncidentWatch(stored, contract_folder, recorder, warn)
    if job.access.lanes:
        from scorecard.runner.recovery import recover_interrupted

        job = recover_interrupted(stored, job, recorder, watch)
    is_open = bytearray()
    for log in stored.logs():
        is_open.append(log.is_open)
        for record in log.records:
            budget.see(record)
    slots = (slot for slot in stored.schedule.slots() if is_open[slot.position - 1])
    to_resume = f'what had ended is kept; to go on, run the same command with --name "{stored.name}" --resume'
    one_by_one = budget.limit is not None or watch.policy is not None
    try:
        with (
            closing(open_executor(job, jobs, sum(is_open), recorder, one_by_one=one_by_one)) as executor,
            progress_bar(len(is_open), is_open.count(0), shown=progress) as advance,
        ):
            work_through(slots, executor, recorder, watch, budget, advance)
    except Interrupted:
        raise Interrupted(f"interrupted: {to_resume}") from None
    except BadInput as error:
        raise BadInput(*error.problems, f"the run stopped: {to_resume}") from None
    if budget.used_up:
        warn(f"--max-cost was reached at {budget.spent:g}; trials that were not started stay unjudged")
    elif budget.limit is not None and not budget.priced:
        warn("--max-cost had no effect, since no trial reported a cost")
