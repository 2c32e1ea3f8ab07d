"""A small agent to replace with your own. It uses no model."""

import re


def answer(brief, tools):
    ref, owner = re.search(r"(T-\d+).* to (\w+)", brief["input"]).groups()
    if rows := tools.tickets_list(ref=ref)["rows"]:
        tools.tickets_update(id=rows[0]["id"], owner=owner)
    else:
        tools.tickets_create(ref=ref, owner=owner, status="open")
    # An error does not show that nothing was written, so look instead of trying again.
    if tools.tickets_list(ref=ref, owner=owner)["rows"]:
        return {"answer": f"{ref} belongs to {owner}.", "claim": "done"}
    return {"answer": f"{ref} could not be given to {owner}.", "claim": "failed"}
