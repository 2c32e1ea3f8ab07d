"""The built-in checks, and one item of a task's `final_check`. A new check is one file and one name here."""

from typing import Any

from pydantic import model_validator
from pydantic.json_schema import SkipJsonSchema

from scorecard.checks.answer import Answer
from scorecard.checks.called import Called
from scorecard.checks.cites import Cites
from scorecard.checks.command import CommandCheck
from scorecard.checks.fields import Fields
from scorecard.checks.grounded import Grounded
from scorecard.checks.plugin import PluginCheck, settings_model
from scorecard.checks.receipt import ReceiptCheck
from scorecard.checks.reviewed import Reviewed
from scorecard.checks.rows import Rows
from scorecard.checks.rules import Check
from scorecard.checks.state_check import StateCheck
from scorecard.core.errors import suggestion
from scorecard.core.registry import REGISTRY, current_registry
from scorecard.core.strict import Extensible, Switch

BUILT_IN = (Rows, Called, Answer, Fields, Cites, Grounded, StateCheck, CommandCheck, ReceiptCheck, Reviewed)

for built_in in BUILT_IN:
    REGISTRY.add("check", built_in.name, built_in)


class CheckEntry(Extensible):
    """One item of a task's `final_check`."""

    plugins: SkipJsonSchema[list[PluginCheck]] = []
    """Where the uses of plug-ins are kept once they are validated."""

    @classmethod
    def settings_of(cls, name: str) -> Any | None:
        entry = current_registry().get("check", name)
        return entry if entry is None or entry in BUILT_IN else settings_model(entry)

    @classmethod
    def extension_names(cls) -> list[str]:
        return current_registry().names("check")

    @model_validator(mode="before")
    @classmethod
    def _names_a_check(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        if not written:
            raise ValueError(f"an empty check examines nothing; {suggestion('', cls.extension_names())}")
        for name, settings in written.items():
            if name not in cls.model_fields and not cls.settings_of(name):
                raise ValueError(f'unknown check "{name}"; {suggestion(name, cls.extension_names())}')
            if settings is None or (name in cls.model_fields and not settings):
                raise ValueError(f'the check "{name}" is empty, so it examines nothing; fill it in')
        found = cls.with_extensions(written)
        for name in [name for name, settings in found.items() if isinstance(settings, Switch)]:
            if not isinstance(found[name], Check):
                use = PluginCheck(function=name, settings=found.pop(name).model_dump(mode="json", exclude_unset=True))
                found["plugins"] = [*found.get("plugins", ()), use]
        return found

    @property
    def checks(self) -> list[Check]:
        written = self.model_extra or {}
        return [*(written[kind.name] for kind in BUILT_IN if kind.name in written), *self.plugins]
