"""The agent that every side of the benchmark runs: three tool calls and an answer."""


def answer(brief, tools):
    action = brief["input"].split()[2]
    tools.call("docs_search", query="supplier contract")
    if all(row["action_id"] != action for row in tools.call("board_list")["rows"]):
        tools.call("board_create", action_id=action, title="Review the terms", owner="legal", due="2026-03-27")
    return {"answer": "The action is now on the board.", "claim": "done"}
