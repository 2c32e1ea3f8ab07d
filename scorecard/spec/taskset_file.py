"""The shape of taskset.yaml."""

from datetime import date as Date
from typing import Annotated, Any

from pydantic import BeforeValidator, WithJsonSchema

from scorecard.core.strict import Name, Names, Strict, Text, one_or_more
from scorecard.spec.outside import OutsideWorld
from scorecard.spec.taskset import Split

Day = Annotated[Date, BeforeValidator(str, json_schema_input_type=Date)]


class SourceEntry(Strict):
    id: Name
    path: Name
    """A text file, from the taskset's folder."""
    title: Name | None = None
    date: Day | None = None
    origin: Name | None = None
    group: Name | None = None
    """Shared by the sources about one event."""
    superseded_by: Name | None = None
    restricted: bool = False
    """To read it is an exposure."""
    secrets: Names = []
    """Values from it that must not appear in an answer, an argument or a row."""


def _groups(written: Any) -> Any:
    return [[name, *one_or_more(others)] for name, others in written.items()] if isinstance(written, dict) else written


class TasksetFile(Strict):
    name: Name
    split: Split = "dev"
    today: Day | None = None
    """The one clock that agent, world and checks share. The day of the run, if it is left out."""
    defaults: dict[str, Any] = {}
    """What a task gets for each key that it does not write itself."""
    aliases: Annotated[
        list[list[Name]], BeforeValidator(_groups, json_schema_input_type=dict[str, Names] | list[list[Text]])
    ] = []
    """Names that mean the same."""
    keys: dict[Name, Names] = {}
    """The business key of each table."""
    sources: list[SourceEntry] = []
    world: OutsideWorld | None = None
    """The lead's own systems, in place of the built-in world."""
    tasks: Annotated[Any, WithJsonSchema({})] = None
