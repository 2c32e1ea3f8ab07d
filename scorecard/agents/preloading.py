"""Imports an agent before its trials are forked, and notices when trials could not share that import."""

import os
import random
import stat
import sys
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import Any

FOLDER_VARIABLES = ("PWD", "TMPDIR", "XDG_CACHE_HOME")
LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


class _ReadTooEarly(BaseException):
    """Stops an import before it can act on a value that belongs to one trial."""


class ImportWatch:
    """Finds what an import leaves that a fork would lose, or that its trials would have in common."""

    def __init__(self, variables: Collection[str]) -> None:
        """`variables` are those whose value differs from trial to trial."""
        self.variables = {*variables, *map(os.fsencode, variables)}
        self.read_variable = self.used_folders = False
        self.environment, self.modules, self.folder = dict(os.environ), set(sys.modules), Path.cwd()
        self.descriptors, self.shared_memory, self.random = _descriptors(), _shared_memory(), random.getstate()

    def import_agent(self, module: str, *, folders_follow: bool) -> bool:
        """Whether trials may share it. With `folders_follow`, the paths of this process's folders lead to a trial's."""
        try:
            with self._watching():
                import_module(module)
        except BaseException:
            return False
        return (folders_follow or not self.used_folders) and random.getstate() == self.random and self._left_nothing()

    def import_libraries(self, names: list[str], environment: Mapping[str, str]) -> bool:
        """Whether trials may share them. They see the variables that the agent's own import had set."""
        os.environ.update(environment)
        with suppress(_ReadTooEarly), self._watching():
            for name in names:
                with suppress(Exception, SystemExit):
                    import_module(name)
        for name in environment:
            os.environ.pop(name, None)
        os.environ.update(self.environment)
        return self._left_nothing()

    def libraries(self, agent: str) -> dict[str, Any]:
        """What the agent had imported of other people's code, as the arguments of `import_libraries`."""
        names = [
            name
            for name, module in list(sys.modules.items())
            if name not in self.modules
            and (top := name.partition(".")[0]) != agent.partition(".")[0]
            and all(name.rsplit(".", up)[0] in sys.modules for up in range(1, name.count(".") + 1))
            and (top in sys.stdlib_module_names or _is_installed(module))
        ]
        return {"names": names, "environment": dict(os.environ.items() - self.environment.items())}

    @contextmanager
    def _watching(self) -> Iterator[None]:
        environ: Any = type(os.environ)
        read, getcwd = environ.__getitem__, os.getcwd

        def watched_read(own: Any, name: str) -> Any:
            self.used_folders |= name in FOLDER_VARIABLES
            if name in self.variables:
                self.read_variable = True
                raise _ReadTooEarly
            return read(own, name)

        def watched_getcwd() -> str:
            self.used_folders = True
            return getcwd()

        environ.__getitem__, os.getcwd = watched_read, watched_getcwd
        try:
            yield
        finally:
            environ.__getitem__, os.getcwd = read, getcwd

    def _left_nothing(self) -> bool:
        if self.read_variable or threading.active_count() > 1 or Path.cwd() != self.folder:
            return False
        if _descriptors() - self.descriptors or _shared_memory() - self.shared_memory:
            return False
        with suppress(ChildProcessError):
            os.waitpid(-1, os.WNOHANG)
            return False
        # Some libraries, such as OpenBLAS, end their threads at a fork and start them again when they need them.
        if _threads() > 1:
            os.waitpid(os.fork() or os._exit(0), 0)
        return _threads() == 1


def _is_installed(module: object) -> bool:
    path = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(path, str) and not LIBRARY_FOLDERS.isdisjoint(path.split(os.sep))  # noqa: PTH206


def _threads() -> int:
    return len(list(Path("/proc/self/task").iterdir()))


def _descriptors() -> set[str]:
    """Those that have a state, such as files and connections."""
    found = set()
    for path in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            if not stat.S_ISCHR(mode := path.stat().st_mode) and not (stat.S_ISFIFO(mode) and _is_output(path)):
                found.add(path.name)
    return found


def _is_output(path: Path) -> bool:
    return path.readlink() == Path("/proc/self/fd/2").readlink()


def _shared_memory() -> set[bytes]:
    return {line for line in Path("/proc/self/maps").read_bytes().splitlines() if b" rw-s " in line}
