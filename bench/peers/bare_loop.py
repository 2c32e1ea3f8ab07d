"""The job as a bare loop, with each trial committed to SQLite."""

import json
import sqlite3
import sys

from board import is_right, trial

results = sqlite3.connect("results.db")
results.executescript("pragma journal_mode = wal; pragma synchronous = normal; create table trial (passed, board)")
for number in range(int(sys.argv[1])):
    rows = trial(number)
    with results:
        results.execute("insert into trial values (?, ?)", (is_right(rows, number), json.dumps(rows)))
sys.exit(results.execute("select sum(passed) from trial").fetchone()[0] != int(sys.argv[1]))
