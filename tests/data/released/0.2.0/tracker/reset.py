import json
import os
import sqlite3
import sys

with sqlite3.connect(os.environ["DATABASE"].removeprefix("sqlite:///")) as database:
    database.execute("delete from tickets")
    database.executemany("insert into tickets (ref) values (:ref)", json.load(sys.stdin)["tickets"])
