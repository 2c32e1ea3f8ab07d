"""The job in pydantic-evals, at concurrency 10. It keeps its results in memory."""

import sys
from dataclasses import dataclass

from board import is_right, trial
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator, EvaluatorContext


@dataclass
class OnTheBoard(Evaluator):
    def evaluate(self, ctx: EvaluatorContext) -> bool:
        return is_right(ctx.output, ctx.inputs)


cases = [Case(name=str(number), inputs=number) for number in range(int(sys.argv[1]))]
report = Dataset(name="board", cases=cases, evaluators=[OnTheBoard()]).evaluate_sync(
    trial, max_concurrency=10, progress=False
)
sys.exit(len(report.cases) != len(cases) or report.averages().assertions != 1)
