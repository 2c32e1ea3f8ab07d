"""A taskset's own plug-in files."""

from collections.abc import Iterable, Mapping
from pathlib import Path

from scorecard.core.code import execute, where_raised
from scorecard.core.errors import BadInput
from scorecard.core.files import MIB, read_text
from scorecard.core.registry import REGISTRY, Registry, using


def read_plugins(names: Iterable[str], folder: Path) -> dict[str, str]:
    """The code of each, by its path from the folder."""
    return {name: read_text(folder / name, MIB) for name in names}


def plugin_registry(plugins: Mapping[str, str], folder: Path) -> Registry:
    """Execute the files afresh. What they register is seen only through the registry that is given back."""
    with using(Registry(REGISTRY)) as registry:
        for name, code in plugins.items():
            path = folder.absolute() / name
            try:
                execute(code, path)
            except (Exception, SystemExit) as error:
                raise BadInput(where_raised(error, path)) from None
    return registry
