"""Executes the programs of `command` and `receipt` checks at a trial's end."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic_core import to_json

from scorecard.agents.sandbox import bubblewrap, sandboxed
from scorecard.checks.checker import Checker
from scorecard.checks.rules import Check
from scorecard.core.data import digest
from scorecard.core.errors import BadInput
from scorecard.core.processes import ProcessResult, run_process
from scorecard.core.records import CheckerResult, Snapshot
from scorecard.spec.folder import overlaid, write_folder
from scorecard.spec.loading import LoadedTaskset
from scorecard.spec.variables import expand_program
from scorecard.worlds.base import WorldSession
from scorecard.worlds.external.folder import new_folder

KEPT_OF_A_FAILURE = 8000
STARTERS = ("sh", "bash", "env")
NOT_FOUND = 127

Results = dict[str, CheckerResult]


class Checkers:
    def __init__(self, loaded: LoadedTaskset, scratch: Path, hidden: Sequence[Path], withheld: Sequence[str]) -> None:
        self.taskset, self.folder = loaded.taskset, loaded.folder.resolve()
        self.scratch, self.hidden, self.withheld = scratch, hidden, {*withheld, *self.taskset.variables}

    def run(self, checks: Sequence[Check], world: WorldSession, before: Snapshot, after: Snapshot) -> Results:
        """In the order in which they are written, and a program that two checks name only once."""
        distinct = {check.key: check for check in checks if isinstance(check, Checker) and check.run}
        return self._run(list(distinct.values()), world, before, after)

    def _run(self, distinct: list[Checker], world: WorldSession, before: Snapshot, after: Snapshot) -> Results:
        inside = [check for check in distinct if self.taskset.runs_in_folder(check)]
        results = self._in_folder(inside, world) if inside else {}
        for check in distinct:
            if check.key not in results:
                stdin = to_json({"before": before, "after": after}) + b"\n"
                results[check.key] = self._execute(check, self.folder, world.lane.env, stdin=stdin)
        return results

    def _in_folder(self, checks: Sequence[Checker], world: WorldSession) -> Results:
        """They run the agent's code, so they get a copy of its files and no more rights than it had."""
        with new_folder(self.scratch) as scratch:
            work, temporary = scratch / "work", scratch / "tmp"
            try:
                work.mkdir()
                temporary.mkdir()
                write_folder(work, overlaid(world.files(), self.taskset.hidden_files))
            except (OSError, RecursionError) as error:
                return {check.key: CheckerResult(error=f"the folder could not be copied: {error}") for check in checks}
            env = {name: value for name, value in os.environ.items() if name not in self.withheld}
            env |= {**world.env, "PWD": str(work), "TMPDIR": str(temporary), "XDG_CACHE_HOME": str(temporary)}
            return {check.key: self._execute(check, work, env, sandbox=scratch) for check in checks}

    def _execute(
        self, check: Checker, cwd: Path, env: Mapping[str, str], *, stdin: bytes = b"", sandbox: Path | None = None
    ) -> CheckerResult:
        try:
            argv = expand_program(check.run or (), env)
        except BadInput as error:
            return CheckerResult(error=str(error))
        program = argv[0]
        if not shutil.which(cwd / program if "/" in program else program, path=env.get("PATH")):
            return CheckerResult(error=f"{program} was not found, or is not executable")
        if sandbox and bubblewrap():
            argv = sandboxed(argv, self.hidden, (), sandbox)
        return _result(run_process(argv, seconds=check.seconds, stdin=stdin, cwd=cwd, env=env), program)


def _result(ended: ProcessResult, program: str) -> CheckerResult:
    if ended.ok:
        return CheckerResult(exit_code=0, output=ended.stdout)
    missing = ended.exit_code == NOT_FOUND and Path(program).name in STARTERS
    if ended.how == "not_started" or missing or ended.stderr.startswith("bwrap: "):
        return CheckerResult(error=f"it {ended.describe()}")
    output = ended.stdout[-KEPT_OF_A_FAILURE:] + ended.stderr[-KEPT_OF_A_FAILURE:]
    return CheckerResult(exit_code=ended.exit_code, output=output)


class RememberingCheckers(Checkers):
    """For calibration, where many planted results leave the same files."""

    def __init__(self, loaded: LoadedTaskset, scratch: Path, hidden: Sequence[Path]) -> None:
        super().__init__(loaded, scratch, hidden, ())
        self.known: dict[str, Results] = {}

    def _run(self, distinct: list[Checker], world: WorldSession, before: Snapshot, after: Snapshot) -> Results:
        examined = world.files() if self.taskset.has_folder else [before, after]
        key = digest([[check.key for check in distinct], examined])
        if key not in self.known:
            self.known[key] = super()._run(distinct, world, before, after)
        return self.known[key]
