"""What stands under a taskset's `world:`: all that loading, judging and reports may know of a world."""

from collections.abc import Collection, Iterator, Mapping
from typing import Annotated, Any, ClassVar, cast

from pydantic import GetJsonSchemaHandler, PlainValidator, SerializeAsAny

from scorecard.checks.solution import ExampleCalls
from scorecard.checks.tables import Table
from scorecard.core.records import Tool
from scorecard.core.registry import REGISTRY, current_registry
from scorecard.core.sentences import Sentence
from scorecard.core.strict import Strict, schema_of
from scorecard.spec.world_files import WorldFiles

OFFICE = "office"
"""The kind of world that a taskset has unless it names another."""


class WorldSpec(Strict, ExampleCalls):
    """The settings of one kind of world. They are sealed, and describe the world without starting it."""

    is_real: ClassVar[bool] = False
    """It is the lead's own systems. They may hold anything, an incident there lasts, and calibration stays out."""

    @classmethod
    def alternatives(cls) -> list[type["WorldSpec"]]:
        """The kinds that may be written where a world is asked for."""
        kinds = current_registry().all("world") if cls is WorldSpec else {}
        return [kind for name, kind in kinds.items() if name != OFFICE]

    @property
    def table_specs(self) -> Mapping[str, Table]:
        raise NotImplementedError

    def known_tools(self, sources: Collection[str]) -> Mapping[str, Tool] | None:
        """For a taskset with these sources. None where the tools are not known before the run."""
        return None

    @property
    def calls_seen(self) -> bool:
        """False where the agent brings its own tools."""
        return True

    @property
    def has_folder(self) -> bool:
        return False

    @property
    def outlives_trials(self) -> bool:
        """Whether some of it is still there after a trial, for an outside checker or a recovery to read."""
        return False

    @property
    def has_lanes(self) -> bool:
        """Whether a trial's lane may give the agent further variables."""
        return False

    @property
    def instant(self) -> bool:
        """Whether it answers at once and waits for nothing."""
        return False

    @property
    def variables(self) -> list[str]:
        """The environment variables that its settings name."""
        return []

    def add_files(self, files: WorldFiles) -> None:
        """Enter the files that it rests on, to be sealed and hidden from the agent."""

    def blind_spots(self, tables: Mapping[str, Table]) -> Iterator[Sentence]:
        """What cannot be seen in it, for the scorecard's notes."""
        return iter(())


def _of_its_kind(written: Any) -> Any:
    """A kind of world is registered under the key that marks it, such as `systems`."""
    registry = current_registry()
    if written is None:
        return default_world()
    if isinstance(written, WorldSpec):
        return written
    if not isinstance(written, dict):
        raise ValueError(f'"world" must be a mapping of keys to values, not {written!r:.60}')
    for key in written:
        if key != OFFICE and (kind := registry.get("world", str(key))):
            return kind.model_validate(written)
    kinds = [name for name in registry.names("world") if name != OFFICE]
    raise ValueError(f"a world needs one of these keys: {', '.join(kinds)}; it has {', '.join(written) or 'none'}")


def default_world() -> WorldSpec:
    return cast(type[WorldSpec], REGISTRY.get("world", OFFICE))()


class AnyWorld:
    """Annotates a field that takes any registered kind of world."""

    def __get_pydantic_json_schema__(self, _: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        return {"anyOf": [*(schema_of(kind, handler) for kind in WorldSpec.alternatives()), {"type": "null"}]}


WorldField = Annotated[SerializeAsAny[WorldSpec], PlainValidator(_of_its_kind), AnyWorld()]
