"""The table of checks. A new check is one file and one field here."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, model_validator

from scorecard.checks.answer import Answer
from scorecard.checks.called import Called
from scorecard.checks.cites import Cites
from scorecard.checks.command import Command
from scorecard.checks.fields import Fields
from scorecard.checks.grounded import Grounded, with_defaults
from scorecard.checks.receipt import LogReceipt
from scorecard.checks.reviewed import Reviewed
from scorecard.checks.rows import Rows
from scorecard.checks.rules import Check
from scorecard.checks.state_check import StateCheck
from scorecard.core.errors import suggestion
from scorecard.core.strict import Strict


class CheckEntry(Strict):
    """One item of a task's `final_check`."""

    rows: Rows | None = None
    called: Called | None = None
    answer: Answer | None = None
    fields: Fields | None = None
    cites: Cites | None = None
    grounded: Annotated[
        Grounded | None, BeforeValidator(with_defaults, json_schema_input_type=Grounded | Literal[True])
    ] = None
    state_check: StateCheck | None = None
    command: Command | None = None
    receipt: LogReceipt | None = None
    reviewed: Reviewed | None = None

    @model_validator(mode="before")
    @classmethod
    def _names_a_check(cls, written: Any) -> Any:
        if isinstance(written, dict):
            if not written:
                raise ValueError(f"an empty check examines nothing; {suggestion('', cls.model_fields)}")
            for name, settings in written.items():
                if name not in cls.model_fields:
                    raise ValueError(f'unknown check "{name}"; {suggestion(name, cls.model_fields)}')
                if settings is None:
                    raise ValueError(f'the check "{name}" is empty, so it examines nothing; fill it in')
        return written

    @property
    def checks(self) -> list[Check]:
        return [check for _, check in self if check is not None]
