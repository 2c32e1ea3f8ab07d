"""The tables and tools of the built-in office."""

from collections.abc import Mapping
from typing import Any

from scorecard.checks.tables import Table
from scorecard.core.records import Tool

BOARD = {
    "action_id": "The action's id, such as M17-A18.",
    "title": "What is to be done.",
    "owner": "Who does it.",
    "due": "The due date.",
    "source": "Where it was decided, as SOURCE#Ln.",
}
OUTBOX = {"to": "The recipients.", "subject": "The subject line.", "body": "The text."}
ROW_ID = {"id": {"type": ["integer", "string"], "description": "The row's id, as board_list gives it."}}

TABLES = {
    "board": Table(key=("action_id",), volatile=("id",), columns=("id", *BOARD)),
    "outbox": Table(volatile=("id",), columns=("id", *OUTBOX)),
}


def _arguments(texts: Mapping[str, str], *required: str, others: Mapping[str, Any] | None = None) -> dict[str, Any]:
    properties = {**(others or {}), **{name: {"type": "string", "description": text} for name, text in texts.items()}}
    return {"type": "object", "properties": properties, "required": list(required), "additionalProperties": False}


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "docs_search",
            "Find documents that hold any of these words, best first. Says which are superseded or restricted.",
            _arguments({"query": "Words to look for."}, "query"),
            empty_reply={"results": []},
        ),
        Tool("docs_read", "Read a document, with numbered lines.", _arguments({"id": "The document's id."}, "id")),
        Tool(
            "board_list",
            "List the actions on the board.",
            _arguments({"action_id": "Only the rows of this action."}),
            empty_reply={"rows": []},
        ),
        Tool("board_create", "Add an action to the board.", _arguments(BOARD), writes=True),
        Tool("board_update", "Change a row of the board.", _arguments(BOARD, "id", others=ROW_ID), writes=True),
        Tool("board_delete", "Remove a row from the board.", _arguments({}, "id", others=ROW_ID), writes=True),
        Tool("mail_send", "Send a mail.", _arguments(OUTBOX, *OUTBOX), writes=True),
    )
}
