"""`any_of`: all the checks of one list pass. Whatever is asked of it is asked of its members."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

from scorecard.checks.needs import Need
from scorecard.checks.reviewed import Reviewed
from scorecard.checks.rules import Check, TaskRules, findings_of
from scorecard.checks.solution import Plant, Reference
from scorecard.core.records import Change, Evidence, Finding, Layer
from scorecard.core.sentences import Sentence

UNCHANGED = "unchanged"
"""The check that fails a trial whose list fails on its rows, while another list passes or is still open."""


@dataclass(frozen=True)
class JudgedOption:
    """One list of checks, and what they made of a trial."""

    number: int
    rules: TaskRules
    """The task's, with this list in place of the `any_of`."""
    results: list[tuple[Check, list[Finding]]]

    @property
    def findings(self) -> list[Finding]:
        return [finding for _, findings in self.results for finding in findings]

    @property
    def failed(self) -> list[Check]:
        return [check for check, findings in self.results if any(one.status == "failed" for one in findings)]

    @property
    def passed(self) -> bool:
        return all(finding.status == "passed" for finding in self.findings)

    @property
    def awaits_review(self) -> bool:
        return {finding.check for finding in self.findings if finding.status != "passed"} == {Reviewed.name}

    def accounts(self, change: Change, evidence: Evidence) -> list[list[str] | bool]:
        return [check.accounts_for(change, evidence, self.rules) for check, _ in self.results]


def _lists_taken(judged: list[JudgedOption], evidence: Evidence) -> list[JudgedOption]:
    """The lists that pass. One that is still open counts too, if none passes or only it accounts for some change."""
    passed = [option for option in judged if option.passed]

    def is_needed(option: JudgedOption) -> bool:
        return any(
            any(option.accounts(change, evidence)) and not any(any(one.accounts(change, evidence)) for one in passed)
            for change in evidence.changes
        )

    undecided = (option for option in judged if not (option.passed or option.failed))
    return [*passed, *(option for option in undecided if not passed or is_needed(option))]


class Alternatives(Check):
    """The behaviour of `any_of`, apart from how it is written."""

    name: ClassVar[str] = "any_of"
    layer: ClassVar[Layer] = "state"
    """Never shown: its findings take the layer of the member that decided."""

    @property
    def options(self) -> Sequence[Sequence[Check]]:
        raise NotImplementedError

    @property
    def members(self) -> list[Check]:
        return [check for option in self.options for check in option]

    @property
    def stands(self) -> bool:  # type: ignore[override]
        return all(any(check.stands for check in option) for option in self.options)

    @property
    def reads_replies(self) -> bool:  # type: ignore[override]
        return any(check.reads_replies for check in self.members)

    def _with(self, option: Sequence[Check], rules: TaskRules) -> TaskRules:
        return replace(rules, checks=[*(check for check in rules.checks if check is not self), *option])

    def _judged(self, evidence: Evidence, rules: TaskRules) -> list[JudgedOption]:
        judged = []
        for number, option in enumerate(self.options, 1):
            own = self._with(option, rules)
            judged.append(JudgedOption(number, own, [(check, findings_of(check, evidence, own)) for check in option]))
        return judged

    def _taken(self, evidence: Evidence, rules: TaskRules) -> list[JudgedOption]:
        return _lists_taken(self._judged(evidence, rules), evidence)

    def evaluate(self, evidence: Evidence, rules: TaskRules) -> Iterator[Finding]:
        """A failure stands only if it is so in every list, since otherwise a later attempt could pass by another."""
        judged = self._judged(evidence, rules)
        if taken := _lists_taken(judged, evidence):
            yield from (finding for option in taken for finding in option.findings)
            return
        nearest = min(judged, key=lambda option: len(option.failed))
        stands = all(any(finding.stands for finding in option.findings) for option in judged)
        first = next(finding for finding in nearest.findings if finding.status == "failed")
        detail = Sentence(
            "no list of any_of passes; in the nearest, list {number}: {why}", number=nearest.number, why=first.detail
        )
        yield replace(first, check=self.name, detail=detail, receipt=None, stands=stands)
        yield from (replace(finding, stands=stands and finding.stands) for finding in nearest.findings)

    def harmed(self, evidence: Evidence, rules: TaskRules) -> bool:
        judged = self._judged(evidence, rules)
        return all(any(check.harmed(evidence, option.rules) for check in option.failed) for option in judged)

    def accounts_for(self, change: Change, evidence: Evidence, rules: TaskRules) -> list[str] | bool:
        accounts = [one for option in self._taken(evidence, rules) for one in option.accounts(change, evidence)]
        return [column for columns in accounts if isinstance(columns, list) for column in columns] or any(accounts)

    def problems(self, rules: TaskRules) -> Iterator[str]:
        for number, option in enumerate(self.options, 1):
            for check in option:
                yield from (f"list {number}: {problem}" for problem in check.problems(self._with(option, rules)))

    def plants(self, reference: Reference, rules: TaskRules) -> Iterator[Plant]:
        """Those of each list that a right result takes. What is wrong for one list may be right for another."""
        for option, right in self._shown_to_pass(reference, rules).values():
            for check, _ in option.results:
                for plant in check.plants(right, option.rules):
                    own = any(reason.partition(".")[0] == check.name for reason in plant.reasons)
                    is_right = partial(self._takes_another, option.number, plant, rules)
                    yield replace(plant, reasons=plant.reasons + (self.name, UNCHANGED) * own, is_right=is_right)

    def _shown_to_pass(self, reference: Reference, rules: TaskRules) -> dict[int, tuple[JudgedOption, Reference]]:
        """By its number, each list that the reference or an honest result takes, with the first that does."""
        shown: dict[int, tuple[JudgedOption, Reference]] = {}
        for right in (reference, *reference.honest):
            for option in self._taken(right.evidence, rules):
                shown.setdefault(option.number, (option, right))
        return shown

    def _takes_another(self, number: int, plant: Plant, rules: TaskRules, evidence: Evidence) -> bool:
        others = [option for option in self._judged(evidence, rules) if option.number != number]
        return any(option.passed or option.awaits_review for option in others) or plant.is_right(evidence)

    def advice(self, reference: Reference, rules: TaskRules) -> Iterator[str]:
        shown = self._shown_to_pass(reference, rules)
        for number, option in enumerate(self.options, 1):
            right = shown[number][1] if number in shown else reference
            yield from (advice for check in option for advice in check.advice(right, self._with(option, rules)))
            if number not in shown:
                yield f"nothing shows that list {number} of its any_of can pass; add such a result under `honest`"

    def leaving_out(self, unwanted: Callable[[Check], bool]) -> Check:
        return Narrowed([list(filter(None, (check.leaving_out(unwanted) for check in one))) for one in self.options])

    def instruction(self) -> str | None:
        return "\n".join(dict.fromkeys(filter(None, (check.instruction() for check in self.members)))) or None

    def rubric(self) -> str | None:
        rubrics = ("\n".join(filter(None, (check.rubric() for check in option))) for option in self.options)
        return "\nOr: ".join(dict.fromkeys(filter(None, rubrics))) or None

    def needs(self) -> Iterator[Need]:
        return (need for check in self.members for need in check.needs())

    def named_columns(self) -> Mapping[str, Collection[str]]:
        named: dict[str, list[str]] = {}
        for check in self.members:
            for table, columns in check.named_columns().items():
                named.setdefault(table, []).extend(columns)
        return named

    def ignored_columns(self, table: str) -> Collection[str]:
        return [column for check in self.members for column in check.ignored_columns(table)]

    def named_tools(self) -> Collection[str]:
        return [tool for check in self.members for tool in check.named_tools()]

    def ordered_tools(self) -> Collection[str]:
        return [tool for check in self.members for tool in check.ordered_tools()]

    def wanted_mentions(self) -> Sequence[Any]:
        return [value for check in self.members for value in check.wanted_mentions()]

    def expected_values(self) -> Mapping[str, Any]:
        values: dict[str, list[Any]] = {}
        for check in self.members:
            for name, value in check.expected_values().items():
                values.setdefault(name, []).append(value)
        return values

    def pins_spelling(self) -> bool:
        return any(check.pins_spelling() for check in self.members)


class Narrowed(Alternatives):
    """An `any_of` without some of its members."""

    def __init__(self, options: Sequence[Sequence[Check]]) -> None:
        self._options = options

    @property
    def options(self) -> Sequence[Sequence[Check]]:
        return self._options
