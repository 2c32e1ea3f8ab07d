"""The one shape that every provider's API has. A new one is one file, and one entry in `kind.PROVIDERS`."""

import secrets
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

from scorecard.gateway.gateway import read_arguments
from scorecard.matching.folding import as_text
from scorecard.spec.builtin import Tool

Json = dict[str, Any]


@dataclass
class Asked:
    """A tool call, as the model wrote it."""

    id: str
    name: str
    text: str
    arguments: Any = field(init=False)

    def __post_init__(self) -> None:
        self.arguments = read_arguments(self.text)

    @property
    def for_history(self) -> Json:
        """Servers turn away a history whose arguments are not a JSON object."""
        return self.arguments if isinstance(self.arguments, dict) else {}


@dataclass
class ModelResponse:
    """One reply of the model."""

    text: str
    calls: list[Asked]
    stop_reason: str | None
    refused: bool = False
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost: float | None = None
    """Where the provider itself says what it charged."""
    model: str | None = None


class Conversation(ABC):
    """One trial's messages, in one provider's form."""

    sdk: ClassVar[str]
    """The package, which is also the name of our extra."""
    client_class: ClassVar[str]
    default_url: ClassVar[str]
    path: ClassVar[str]

    body: Json
    """The next request, without the model and the lead's parameters."""

    @abstractmethod
    def __init__(self, system: str, prompt: str, tools: Mapping[str, Tool]) -> None: ...

    @staticmethod
    def key_headers(key: str) -> dict[str, str]:
        return {"Authorization": f"Bearer {key}"}

    @abstractmethod
    def hear(self, reply: Json) -> ModelResponse:
        """Add the reply to the history. One that is not in the provider's form raises, and adds nothing."""

    @abstractmethod
    def answer(self, results: Sequence[tuple[Asked, str, bool]]) -> None:
        """Add each call's reply as JSON text, with whether it is an error."""


def call_id(given: object, earlier: Sequence[Asked]) -> str:
    """Small servers leave the id out, or give every call the same one."""
    usable = given and all(call.id != given for call in earlier)
    return as_text(given) if usable else f"call_{secrets.token_hex(4)}"


def count(*figures: object) -> int | None:
    """Their sum, if the first is known."""
    known = [figure for figure in figures if type(figure) is int and 0 <= figure < 10**9]
    return sum(known) if figures[0] in known else None
