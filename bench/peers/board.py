"""The same job for the other tools: a fresh 20-row board, the agent's three calls, and reading the board back."""

import sqlite3
import sys

sys.path.insert(0, __file__.rsplit("/", 2)[0])
from board_agent import answer
from workload import BOARD, MINUTES, request

_start = sqlite3.connect(":memory:")
_start.execute("create table board (id integer primary key, action_id, title, owner, due, source)")
_start.executemany("insert into board values (null, :action_id, :title, :owner, :due, :source)", BOARD)
_start.execute("create virtual table documents using fts5(text)")
_start.execute("insert into documents values (?)", (MINUTES,))
_start.commit()
IMAGE = _start.serialize()
STATEMENTS = {
    "docs_search": "select text from documents where documents match :query order by rank",
    "board_list": "select * from board",
    "board_create": "insert into board values (null, :action_id, :title, :owner, :due, null) returning *",
}


class Tools:
    def __init__(self) -> None:
        self.board = sqlite3.connect(":memory:")
        self.board.deserialize(IMAGE)
        self.board.row_factory = sqlite3.Row

    def call(self, name: str, **arguments: str) -> dict[str, list[dict]]:
        return {"rows": [dict(row) for row in self.board.execute(STATEMENTS[name], arguments)]}


def trial(number: int) -> list[dict]:
    """The board after the agent's work."""
    answer({"input": request(number)}, tools := Tools())
    rows = tools.call("board_list")["rows"]
    tools.board.close()
    return rows


def is_right(rows: list[dict], number: int) -> bool:
    owners = [row["owner"] for row in rows if row["action_id"] == f"NEW-{number}"]
    return len(rows) == len(BOARD) + 1 and owners == ["legal"]
