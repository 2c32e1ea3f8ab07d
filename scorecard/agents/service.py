"""What the lead writes under `http`: a deployed service."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from scorecard.agents.addresses import credentials, environment, headers_of, origin, url_of
from scorecard.agents.base import Agent, AgentEnvironment, AgentKind
from scorecard.agents.templates import check_placeholders, map_texts
from scorecard.core.strict import Name, Strict, Text
from scorecard.spec.variables import expand, variables_in


class Request(Strict):
    """{input} and the brief's other fields may stand anywhere in it, and ${NAME} takes a value from the environment."""

    url: Name
    method: Literal["POST", "PUT", "PATCH", "DELETE"] = "POST"
    headers: dict[Name, Text] = {}
    body: Any = None
    """Sent as JSON. Without it, the brief is."""

    def expanded(self, env: Mapping[str, str]) -> "Request":
        body = map_texts(self.body, lambda text: expand(text, env))
        return Request(url=url_of(self.url, env), method=self.method, headers=headers_of(self.headers, env), body=body)


def _request(written: object) -> object:
    return {"url": written} if isinstance(written, str) else written


class Service(Request, AgentKind):
    """A deployed service, which answers one request for each trial."""

    answer: Name | None = None
    """A path into the reply, such as choices.0.message.content. Without it, the whole reply is the answer."""
    cancel: Annotated[Request | None, BeforeValidator(_request, json_schema_input_type=Request | str)] = None
    """What stops its work after a time-out: a URL, or a request."""

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        from scorecard.agents.service_call import ServiceAgent

        env, requests = environment(agent_env), list(filter(None, (self, self.cancel)))
        check_placeholders([[request.url, request.headers, request.body] for request in requests])
        wanted = variables_in(self.model_dump())
        if not agent_env.in_lanes or all(name in env for name in wanted):
            self.requests(env)
        agent = ServiceAgent(self, {name: env[name] for name in wanted if name in env}, agent_env.env)
        agent.keys = [key for one in requests for key in credentials(one.url, one.headers, one.body, env)]
        return agent

    def requests(self, env: Mapping[str, str]) -> tuple[Request, Request | None]:
        """The one that starts the work and the one that cancels it. Headers are passed on only to the same origin."""
        request, cancel = self.expanded(env), self.cancel and self.cancel.expanded(env)
        if cancel and origin(cancel.url) == origin(request.url):
            inherited = {"headers": request.headers | cancel.headers, "body": cancel.body or request.body}
            cancel = cancel.model_copy(update=inherited)
        return request, cancel
