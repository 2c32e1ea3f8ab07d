"""Trials made by hand, and their scorecard."""

from scorecard.core.records import Trial
from scorecard.gate.contract import Contract
from scorecard.gate.results import Results, load_trials
from scorecard.gate.verdict import judge_results

TERMS = {"name": "pilot", "assigned": 4, "stop_if": ["duplicates > 0"], "pilot_if": ["completed >= 3"]}


def judged(trials, people=None, **terms):
    results, alone = (rows and Results(load_trials(rows), "observed", "spring") for rows in (trials, people))
    return judge_results(results, Contract.model_validate(TERMS | terms), people=alone)


def trial(config, task, outcome="completed", **more):
    clean = {"duplicates": 0, "exposures": 0, "forbidden_actions": 0, "claim": "done", "seconds": 2, "human_minutes": 3}
    named = {"trial_id": f"{config}-{task}", "config": config, "task_id": task, "kind": "register", "tags": ["urgent"]}
    return Trial(**named | clean | {"outcome": outcome, "end_type": "finished"} | more)
