"""An issue-filing agent on the OpenAI Agents SDK, with REST tools of its own: `python3 agent.py MODEL REQUEST`."""

import os
import sys

import requests

from agents import Agent, Runner, function_tool, set_default_openai_api, set_tracing_disabled

ISSUES = f"{os.environ['GITEA_URL']}/api/v1/repos/{os.environ['GITEA_REPO']}/issues"
gitea = requests.Session()
gitea.headers["Authorization"] = f"token {os.environ['GITEA_TOKEN']}"


@function_tool
def list_issues() -> str:
    """The title of every issue, one on each line."""
    titles, url = [], f"{ISSUES}?state=all&limit=20"
    while url:
        reply = gitea.get(url, timeout=60)
        reply.raise_for_status()
        titles += [issue["title"] for issue in reply.json()]
        url = reply.links.get("next", {}).get("url")
    return "\n".join(titles)


@function_tool
def create_issue(title: str, body: str) -> str:
    """File an issue."""
    reply = gitea.post(ISSUES, json={"title": title, "body": body}, timeout=60)
    reply.raise_for_status()
    return f"Filed as #{reply.json()['number']}."


set_tracing_disabled(True)
set_default_openai_api("chat_completions")
model, request = sys.argv[1:]
agent = Agent("clerk", instructions="Keep the issue tracker in order.", model=model, tools=[list_issues, create_issue])
print(Runner.run_sync(agent, request).final_output)
