"""The job in Inspect AI, with a plain solver and no model calls."""

from board import is_right, request, trial
from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.scorer import CORRECT, INCORRECT, Score, accuracy, scorer
from inspect_ai.solver import solver


@solver
def board_agent():
    async def solve(state, generate):
        state.store.set("board", trial(state.sample_id))
        return state

    return solve


@scorer(metrics=[accuracy()])
def on_the_board():
    async def score(state, target):
        return Score(value=CORRECT if is_right(state.store.get("board"), state.sample_id) else INCORRECT)

    return score


@task
def board_job(trials: int):
    samples = [Sample(id=number, input=request(number)) for number in range(1, trials + 1)]
    return Task(dataset=samples, solver=board_agent(), scorer=on_the_board())
