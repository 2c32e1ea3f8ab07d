"""The tool's own figure beside ours, and the reason for any difference."""

import math
from collections import Counter
from functools import reduce
from pathlib import Path
from typing import NamedTuple

from scorecard.core.sentences import Sentence
from scorecard.importers.tools import rulings
from scorecard.importers.tools.result import Result


class Headline(NamedTuple):
    tool: str
    rate: float
    trials: int


def mean_credit(tool: str, results: list[Result]) -> Headline | None:
    """The figure of a tool that averages over the trials that it scored."""
    credits = [result.credit for result in results if result.credit is not None and math.isfinite(result.credit)]
    return Headline(tool, sum(credits) / len(credits), len(credits)) if credits else None


def _percent(rate: float) -> str:
    return f"{100 * rate:.1f}".removesuffix(".0") + "%"


def headline_notes(path: Path, headline: Headline | None, results: list[Result], planned: int | None) -> list[Sentence]:
    if headline is None:
        return []
    total = max(planned or 0, len(results))
    completed = sum(result.ruling.outcome == "completed" for result in results)
    unjudged = total - sum(result.ruling.outcome != "unjudged" for result in results)
    if 2 * unjudged >= total:
        ours = Sentence("no rate, as {unjudged} of {total} are unjudged", unjudged=unjudged, total=total)
    elif planned:
        ours = Sentence("{rate} of {total} assigned", rate=_percent(completed / total), total=total)
    else:
        ours = Sentence("{rate} of the {total} in the file", rate=_percent(completed / total), total=total)
    both = Sentence(
        "{tool}'s own figure in {file}: {rate} of {trials} run. Here: {ours}.",
        tool=headline.tool,
        file=path.name,
        rate=_percent(headline.rate),
        trials=headline.trials,
        ours=ours,
    )
    same = 2 * unjudged < total and abs(headline.rate - completed / total) < 0.0005
    return [both] if same else [both, _why(results, total)]


def _why(results: list[Result], total: int) -> Sentence:
    """Names the trials that the tool credited or left out, and those that are unjudged here."""
    causes = Counter(
        result.ruling.cause
        for result in results
        if result.ruling.cause and (result.credit != 0 or result.ruling.outcome == "unjudged")
    )
    causes[rulings.NO_RESULT] += total - len(results)
    reasons = [
        Sentence("{count} {cause}", count=count, cause=cause) for cause, count in sorted(causes.items()) if count
    ]
    if not reasons:
        return Sentence("The two differ because the tool's figure is not the share of its own rows that passed.")
    listed = reduce(lambda first, second: Sentence("{first}; {second}", first=first, second=second), reasons)
    return Sentence("The two differ because these trials count here, and not as completed: {reasons}.", reasons=listed)
