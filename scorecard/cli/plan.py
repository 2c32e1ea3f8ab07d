"""The `plan` command."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scorecard.cli.options import Json

if TYPE_CHECKING:
    from scorecard.gate.planning import Forecast


def _rate(given: str | float) -> float:
    from fractions import Fraction

    text = str(given).strip()
    try:
        return float(Fraction(str(float(text.removesuffix("%")))) / (100 if text.endswith("%") else 1))
    except ValueError:
        raise typer.BadParameter(f'"{text}" is not a rate; write it as 0.6 or as 60%') from None


def _percent(chance: float) -> str:
    if 0 < chance < 0.01:
        return "less than 1%"
    return "more than 99%" if 0.99 < chance < 1 else f"{chance:.0%}"


def _lines(plan: "Forecast") -> Iterator[str]:
    yield (
        f'With {plan.assigned} trials, contract "{plan.contract}" passes an agent whose true rate is'
        f" {plan.true_rate * 100:g}% {'about ' if plan.estimate else ''}{_percent(plan.pass_probability)} of the time."
    )
    if plan.pass_probability_all_or_nothing is not None:
        yield (
            f"If each of the {plan.tasks} tasks always passes or always fails, repeats add nothing,"
            f" and it is {_percent(plan.pass_probability_all_or_nothing)}."
        )
    aim = f"To {'pass' if plan.should_pass else 'turn down'} such an agent {plan.certainty * 100:g}% of the time"
    if plan.tasks_needed is None:
        yield f"{aim} would take more than a million tasks: its rate is on the bar, or too near it."
    else:
        yield f"{aim}, with the bar at the same share, the number of tasks needed is {plan.tasks_needed:,}."
    none, *some = plan.review_sample_needed
    if none is not None:
        further = "".join(f", or {size} if they reject {k}" for k, size in enumerate(some, 1) if size is not None)
        yield f"If a model grades every trial, it needs a review_sample of {none} if people reject none{further}."
    elif plan.should_pass:
        yield "If a model grades every trial, no review_sample of up to 5,000 lets that agent pass."
    yield f"Counted: {'; '.join(plan.clauses)}"
    if plan.assumed_met:
        yield f"Assumed not to stand in the way: {'; '.join(plan.assumed_met)}"


def command(
    contract: Annotated[Path, typer.Option("--contract", help="The contract.")],
    true_rate: Annotated[
        float, typer.Option(parser=_rate, metavar="RATE", help="The share of trials that the agent really completes.")
    ],
    repeats: Annotated[int, typer.Option(help="How many of the assigned trials each task has.")] = 1,
    certainty: Annotated[
        float, typer.Option(parser=_rate, metavar="RATE", help="How sure the verdict must be.")
    ] = 0.95,
    as_json: Json = False,
) -> None:
    """Say how often a contract passes an agent of a given rate.

    It also says how many tasks a wanted certainty needs, and how large a review sample.

    Example: scorecard plan --contract contracts/limited-pilot.yaml --true-rate 60%
    """
    from scorecard.api.judging import plan

    forecast = plan(contract, true_rate, repeats=repeats, certainty=certainty)
    print(forecast.model_dump_json(indent=2) if as_json else "\n".join(_lines(forecast)))
