"""One request to a model through its provider's SDK, and what each way of failing means."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import httpx2
from pydantic_core import from_json, to_json

from scorecard.agents.chat.provider import Conversation, Json, ModelResponse
from scorecard.agents.network import Line, Unavailable
from scorecard.matching.folding import as_text

# The SDKs add headers from the environment, which may hold credentials that are meant for another endpoint.
KEPT_HEADERS = ("host", "accept", "content-type", "content-length", "user-agent", "anthropic-version")
WORTH_RETRYING = (408, 409, 429)
FILTERED = re.compile(r'"(content_filter|content_policy_violation|invalid_prompt)"')
CONTEXT_FULL = re.compile(r"context.(length|size|window)|prompt is too long", re.IGNORECASE)


class ContextFull(Exception):
    """The agent's own conversation outgrew its model, which is no outage."""


@dataclass(frozen=True)
class Endpoint:
    api: type[Conversation]
    url: str
    headers: dict[str, str]
    """With their names in lower case."""

    def load(self) -> None:
        """Import all that the first request would, so that no trial's clock pays for it."""
        with Line(threading.Event(), 0).client as http:
            self.connect(http)

    def connect(self, http: httpx2.Client) -> Callable[[Conversation, Json], ModelResponse]:
        sdk = import_module(self.api.sdk)
        http.event_hooks["request"].append(self._set_headers)
        base, mark, query = self.url.partition("?")
        target = f"{base.rstrip('/')}{self.api.path}{mark}{query}"
        client = _client_class(self.api)(base_url=self.url, api_key="unused", http_client=http, max_retries=0)

        def ask(conversation: Conversation, settings: Json) -> ModelResponse:
            try:
                body = to_json(conversation.body | settings, inf_nan_mode="null")
                response = client.post(target, cast_to=httpx2.Response, content=body)
            except sdk.APIStatusError as error:
                return _turned_away(error.response)
            except (sdk.APIConnectionError, httpx2.HTTPError) as error:
                raise Unavailable(f"the connection failed: {error.__cause__ or error!r}", again=True) from None
            return _hear(conversation, response)

        return ask

    def _set_headers(self, request: httpx2.Request) -> None:
        kept = {name: value for name, value in request.headers.multi_items() if name in KEPT_HEADERS}
        request.headers = httpx2.Headers(kept | self.headers)


@cache
def _client_class(api: type[Conversation]) -> Any:
    """The SDK's client, spared from building for each request a dozen headers that are not sent."""
    base = getattr(import_module(api.sdk), api.client_class)

    def default_headers(client: Any) -> dict[str, str]:
        usual = base.default_headers.fget(client)
        return {
            name: value
            for name, value in usual.items()
            if name.lower() in (*KEPT_HEADERS, "authorization", "x-api-key")
        }

    return type(base.__name__, (base,), {"default_headers": cached_property(default_headers)})


def _turned_away(response: httpx2.Response) -> ModelResponse:
    status = response.status_code
    failure = Unavailable.of(response, again=status in WORTH_RETRYING or status >= 500)
    if status == 400 and (filtered := FILTERED.search(response.text)):
        return ModelResponse("", [], filtered[1], refused=True)
    if status in (400, 413) and CONTEXT_FULL.search(response.text):
        raise ContextFull(failure.why)
    raise failure


def _hear(conversation: Conversation, response: httpx2.Response) -> ModelResponse:
    try:
        reply = from_json(response.content)
        said = conversation.hear(reply)
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Unavailable(f"its reply is not a model's: {Unavailable.of(response, again=True)}", again=True) from None
    said.model = as_text(reply.get("model")) or None
    return said
