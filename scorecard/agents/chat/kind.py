"""What the lead writes under `chat`, and which key goes to which endpoint."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any, Literal

from pydantic import Field, field_validator

from scorecard.agents.addresses import credentials, environment, headers_of, origin, url_of
from scorecard.agents.base import Agent, AgentEnvironment, AgentKind
from scorecard.agents.chat.anthropic_api import Anthropic
from scorecard.agents.chat.openai_api import OpenAI
from scorecard.agents.chat.provider import Conversation
from scorecard.core.errors import BadInput
from scorecard.core.strict import Name, Strict, Text

PROVIDERS: dict[str, type[Conversation]] = {"openai": OpenAI, "anthropic": Anthropic}
SET_BY_THE_LOOP = ("model", "messages", "system", "tools", "stream")


class Prices(Strict):
    """For a million tokens, in any one currency."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class Chat(Strict, AgentKind):
    """A model in the built-in tool loop."""

    model: Name
    provider: Literal["openai", "anthropic"] = "openai"
    """Whose API the server speaks."""
    base_url: Name | None = None
    api_key_env: Name | None = None
    """The variable that holds the key. A local server needs none."""
    headers: dict[Name, Text] = {}
    tools: bool = True
    """False gives the one-call baseline."""
    system: Text = ""
    """Stands before the brief's instructions in the system prompt."""
    parameters: dict[Name, Any] = {}
    """Sent with each request: temperature, max_tokens and so on."""
    prices: Prices | None = None
    """Without them the cost is unknown, unless the provider reports it."""

    @field_validator("parameters")
    @classmethod
    def _leaves_the_loop_alone(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        if taken := [name for name in SET_BY_THE_LOOP if name in parameters]:
            raise ValueError(f'"{taken[0]}" is set by the tool loop; take it out of "parameters"')
        return parameters

    def prepare(self, agent_env: AgentEnvironment) -> Agent:
        api, env = PROVIDERS[self.provider], environment(agent_env)
        if not find_spec(api.sdk):
            raise BadInput(f"this provider needs the package {api.sdk}; run: pip install {api.sdk}")
        from scorecard.agents.chat.endpoint import Endpoint
        from scorecard.agents.chat.loop import ChatAgent

        url, key = self._destination(api, env)
        headers = headers_of(api.key_headers(key) if key else {}, {}) | headers_of(self.headers, env)
        agent = ChatAgent(self, Endpoint(api, url, headers))
        agent.keys = [key, *credentials(url, self.headers, None, env)]
        return agent

    def _destination(self, api: type[Conversation], env: Mapping[str, str]) -> tuple[str, str]:
        """The provider's usual key goes only where its SDK would send it. Any other key has to be named."""
        usual_key, usual_url = (f"{api.sdk.upper()}_{name}" for name in ("API_KEY", "BASE_URL"))
        home = env.get(usual_url) or api.default_url
        url = url_of(self.base_url or home, env)
        if not self.base_url and env.get(usual_url) and self.api_key_env not in (None, usual_key):
            raise BadInput(f"{usual_url} is set, so it is unclear where {self.api_key_env} may go; add base_url")
        name = self.api_key_env or (usual_key if origin(url) == origin(url_of(home, env)) else "")
        key = env.get(name, "").strip()
        if not key and (self.api_key_env or origin(url) == origin(api.default_url)):
            # A key that was pasted in place of its variable's name is not shown.
            shown = name if name.isupper() and name.isidentifier() else "that api_key_env names"
            raise BadInput(f"the environment variable {shown} is not set; export the key in it first")
        return url, key
