"""A taskset with all of its files read in: what is sealed, and what a run is judged by."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import cached_property
from typing import Literal

from scorecard.checks.checker import Checker
from scorecard.checks.rules import Check, TaskRules
from scorecard.checks.tables import FILES, Table
from scorecard.core.data import digest
from scorecard.core.records import Source
from scorecard.core.strict import Strict
from scorecard.matching.expected import Matcher
from scorecard.matching.folding import as_text
from scorecard.spec.builtin import TABLES, TOOLS, Tool
from scorecard.spec.folder import File, Files, overlaid
from scorecard.spec.outside import OutsideWorld
from scorecard.spec.task import Task
from scorecard.spec.variables import variables_in

Split = Literal["dev", "holdout", "regression"]
# A setting may well use one of these, and no program works without them.
EVERYONES_VARIABLES = ("HOME", "PATH", "PWD", "TMPDIR", "USER")


class StateCheckCode(Strict):
    language: Literal["sql", "py"]
    code: str


class SealedTaskset(Strict):
    name: str
    split: Split = "dev"
    today: date | None = None
    aliases: list[list[str]] = []
    keys: dict[str, list[str]] = {}
    sources: dict[str, Source] = {}
    state_checks: dict[str, StateCheckCode] = {}
    world: OutsideWorld | None = None
    start_files: dict[str, File] = {}
    hidden_files: dict[str, File] = {}
    programs: dict[str, str] = {}
    """The digest of each script that reads a system or checks a trial."""
    tasks: list[Task]

    @cached_property
    def digest(self) -> str:
        """Defaults are left out, so that a key which a later release adds does not change it."""
        return digest(self.model_dump(mode="json", exclude_defaults=True))

    @cached_property
    def tables(self) -> Mapping[str, Table]:
        systems = self.world.systems.values() if self.world else ()
        tables = {name: table for system in systems for name, table in system.yields.items()} or TABLES
        return {name: replace(table, key=tuple(self.keys.get(name, table.key))) for name, table in tables.items()}

    @property
    def tools(self) -> Mapping[str, Tool] | None:
        """None where they are not known before the run."""
        return None if self.world else TOOLS

    @property
    def calls_seen(self) -> bool:
        return self.world is None or self.world.tools is not None

    @cached_property
    def has_folder(self) -> bool:
        return bool(self.world and self.world.folder)

    @cached_property
    def checkers(self) -> list[Checker]:
        """The checks that run a program."""
        return [check for task in self.tasks for check in task.checks if isinstance(check, Checker) and check.run]

    def runs_in_folder(self, check: Checker) -> bool:
        """One that names a variable of the world's does not: the agent's code must never get that."""
        return bool(self.world and self.has_folder and set(variables_in(check.run)).isdisjoint(self._world_variables))

    def is_probe(self, check: Check) -> bool:
        """Whether it looks at the real systems, where calibration plants nothing."""
        lasting = self.world and self.world.lasting
        return bool(lasting and isinstance(check, Checker) and check.run and not self.runs_in_folder(check))

    @cached_property
    def _world_variables(self) -> set[str]:
        return set(self.world.variables if self.world else ()).difference(EVERYONES_VARIABLES)

    @cached_property
    def variables(self) -> list[str]:
        """Those that the world's settings and its probes name. No agent inherits them."""
        probed = variables_in([check.run for check in self.checkers if self.is_probe(check)])
        return sorted(self._world_variables.union(probed).difference(EVERYONES_VARIABLES))

    def files_of(self, task: Task) -> Files:
        """The folder at the task's start."""
        rows = task.start.get(FILES, ()) if self.has_folder else ()
        own = {as_text(row.get("path")): File(text=as_text(row.get("text"))) for row in rows}
        return overlaid(self.start_files, own) if own else self.start_files

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.aliases)

    @cached_property
    def secrets(self) -> list[str]:
        return [secret for source in self.sources.values() for secret in source.secrets]

    def sources_of(self, task: Task) -> list[Source]:
        names = self.sources if task.sources is None else dict.fromkeys(task.sources)
        return [self.sources[name] for name in names if name in self.sources]

    def rules(self, task: Task, today: date | None, variant: str | None = None) -> TaskRules:
        """`today` is the day of the run, for a taskset that has no clock of its own."""
        return TaskRules(
            input=task.wording(variant),
            requester=task.requester,
            today=self.today or today,
            checks=task.checks,
            silent=task.silent,
            may_change=task.may_change,
            tables=self.tables,
            tools=None if self.tools is None else {name: tool.arguments for name, tool in self.tools.items()},
            calls_seen=self.calls_seen,
            sources=self.sources,
            at_hand=[source.id for source in self.sources_of(task)],
            matcher=self.matcher,
            has_folder=self.has_folder,
        )
