"""The tracker: `python service.py FILE` prints its port, and serves the tickets in that SQLite file."""

import json
import sqlite3
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

database = sqlite3.connect(sys.argv[1], isolation_level=None)
database.execute("create table tickets (id integer primary key, ref text)")
# Enough rows for a second snapshot to be stored as a patch on the first.
database.execute("create table devices (name text)")
database.executemany("insert into devices values (?)", [(f"Printer {n} in the main building",) for n in range(500)])


class Tickets(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply(200, [{"ref": ref} for (ref,) in database.execute("select ref from tickets")])

    def do_POST(self):
        ticket = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        database.execute("insert into tickets (ref) values (:ref)", ticket)
        self.reply(201, ticket)

    def reply(self, status, content):
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


server = HTTPServer(("127.0.0.1", 0), Tickets)
print(server.server_port, flush=True)
server.serve_forever()
