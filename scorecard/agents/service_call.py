"""One trial of a deployed service. A request that it may have acted on is never sent again."""

import json
import string
import threading
import time
import uuid
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import httpx2
from pydantic_core import to_json

from scorecard.agents.answers import also_said, from_mapping, read_answer
from scorecard.agents.base import Agent, TrialContext
from scorecard.agents.network import Cut, Line, Unavailable, open_line
from scorecard.agents.templates import fill_body, fill_quoted, find
from scorecard.agents.wire import Flooded
from scorecard.core.data import parse_json
from scorecard.core.errors import BadInput
from scorecard.core.records import Reply
from scorecard.matching.folding import as_text, shorten

if TYPE_CHECKING:
    from scorecard.agents.service import Request, Service

CANCEL_SECONDS = 10
KEPT_OF_REPLY = 64 * 1024
TURNED_AWAY = (429, 503)
# An acceptance, or a proxy's word that it gave up, says nothing of whether the work has ended.
MAY_GO_ON = (202, 408, 502, 504, 524)


class ServiceAgent(Agent):
    """It is not sandboxed: nobody here knows what a service can reach."""

    def __init__(self, service: "Service", inherited: Mapping[str, str], own: Mapping[str, str]) -> None:
        """A lane's variables stand above the `inherited` ones, and below the configuration's `own`."""
        self.service, self.inherited, self.own = service, inherited, own

    def start(self, turn: TrialContext) -> Reply:
        try:
            request, cancel = self.service.requests({**self.inherited, **turn.gateway.world.env, **self.own})
        except BadInput as error:
            return Reply("error", reason=f"in this lane, {error}")
        with turn.serve(turn.gateway) as url, open_line(turn.gateway.over, turn.seconds_left) as line:
            exchange = Exchange(turn, url)
            try:
                reply = self._read(line.retry(lambda: exchange.ask(line, request), exchange.note_failure))
            except Cut:
                reply = turn.timed_out()
            except Flooded as error:
                reply = Reply("crashed", reason=str(error))
            except Unavailable as error:
                reply = Reply("error", reason=f"the service was unavailable: {error}")
        if exchange.may_be_working:
            turn.gateway.world.abandon(cancel is not None and exchange.cancel(cancel))
        if reply.end_type != "finished":
            reply = also_said(reply, [said["text"] for said in exchange.transcript if "text" in said])
        return replace(reply, transcript=exchange.transcript)

    def _read(self, response: httpx2.Response) -> Reply:
        if (path := self.service.answer) is None:
            return read_answer(response.text)
        try:
            found = find(data := parse_json(response.text), path)
        except (ValueError, LookupError):
            return Reply("crashed", reason=f'the reply has nothing at "{path}": {shorten(response.text, 300)}')
        inner = read_answer(json.dumps(found, ensure_ascii=False) if isinstance(found, dict | list) else as_text(found))
        outer = from_mapping(data if isinstance(data, dict) else {})
        return replace(
            also_said(inner, data),
            claim=inner.claim or outer.claim,
            fields=inner.fields or outer.fields,
            cost=inner.cost if outer.cost is None else outer.cost,
            tokens=inner.tokens if outer.tokens is None else outer.tokens,
        )


class Exchange:
    def __init__(self, turn: TrialContext, url: str) -> None:
        self.turn = turn
        self.brief = turn.brief(url) | {"attempt_id": str(uuid.uuid4())}
        self.may_be_working = False
        self.transcript: list[dict[str, Any]] = []

    def ask(self, line: Line, request: "Request") -> httpx2.Response:
        self.may_be_working = True
        try:
            response = self._send("service", line, request)
        except httpx2.ConnectError as error:
            self.may_be_working = False
            raise Unavailable(f"no connection: {error}", again=True) from None
        except httpx2.HTTPError as error:
            raise Unavailable(f"the connection broke: {error}") from None
        self.may_be_working = response.status_code in MAY_GO_ON or line.over.is_set()
        if response.is_success and not self.may_be_working:
            return response
        untouched = self.turn.rules.calls_seen and not self.turn.gateway.calls and not self.turn.gateway.world.workdir
        raise Unavailable.of(response, again=untouched and response.status_code in TURNED_AWAY)

    def cancel(self, request: "Request") -> bool:
        try:
            with open_line(threading.Event(), CANCEL_SECONDS) as line:
                return line.once(lambda: self._send("cancel", line, request)).is_success
        except (httpx2.HTTPError, httpx2.InvalidURL, Cut, Flooded) as error:
            self.transcript.append({"role": "cancel", "error": repr(error)})
            return False

    def note_failure(self, why: str) -> None:
        self.transcript.append({"role": "service", "error": why})

    def _send(self, role: str, line: Line, request: "Request") -> httpx2.Response:
        values, began = self.brief | {"brief": self.brief}, time.monotonic()
        headers = httpx2.Headers({"Content-Type": "application/json"})
        headers.update({name: fill_quoted(text, values, string.punctuation) for name, text in request.headers.items()})
        body = to_json(self.brief if request.body is None else fill_body(request.body, values))
        response = line.client.request(request.method, fill_quoted(request.url, values), headers=headers, content=body)
        seconds = round(time.monotonic() - began, 3)
        self.transcript.append(
            {"role": role, "status": response.status_code, "text": response.text[:KEPT_OF_REPLY], "seconds": seconds}
        )
        return response
