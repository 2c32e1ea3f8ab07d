"""Debian's Firefox for tests, driven over WebDriver BiDi. Playwright needs commands that this build lacks."""

import base64
import itertools
import json
import re
import shutil
import subprocess
import time

import pytest
from websockets.sync.client import connect

KEYS = {"Enter": "\ue006", "Escape": "\ue00c", "ArrowDown": "\ue015"}
PATIENCE = 90


class Firefox:
    def __init__(self, socket):
        self.socket, self.numbers, self.errors = socket, itertools.count(), []
        self.ask("session.new", capabilities={})
        self.ask("session.subscribe", events=["log.entryAdded"])

    def ask(self, method, **params):
        number = next(self.numbers)
        self.socket.send(json.dumps({"id": number, "method": method, "params": params}))
        while (message := json.loads(self.socket.recv(PATIENCE))).get("id") != number:
            if message.get("params", {}).get("level") == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, address):
        """A new tab, which hides the one that was in front."""
        tab = Tab(self, self.ask("browsingContext.create", type="tab")["context"])
        tab.ask("browsingContext.navigate", url=address, wait="complete")
        return tab


class Tab:
    def __init__(self, firefox, context):
        self.firefox, self.context = firefox, context

    def ask(self, method, **params):
        return self.firefox.ask(method, context=self.context, **params)

    def value(self, script):
        found = self.firefox.ask(
            "script.evaluate", expression=script, target={"context": self.context}, awaitPromise=True
        )
        assert found["type"] == "success", found
        return found["result"].get("value")

    def wait_for(self, script):
        deadline = time.monotonic() + PATIENCE
        while not self.value(f"Boolean({script})"):
            assert time.monotonic() < deadline, script
            time.sleep(0.05)

    def press(self, *keys):
        actions = [{"type": move, "value": KEYS.get(key, key)} for key in keys for move in ("keyDown", "keyUp")]
        self.ask("input.performActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def printed(self):
        return base64.b64decode(self.ask("browsingContext.print")["data"])


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """An error in any of its pages fails the tests."""
    program, home = shutil.which("firefox-esr") or shutil.which("firefox"), tmp_path_factory.mktemp("firefox")
    if program is None:
        pytest.skip("firefox-esr is not on PATH")
    command = [program, "--headless", "--no-remote", "--profile", home, "--remote-debugging-port", "0", "about:blank"]
    with (
        (home / "log").open("w") as log,
        subprocess.Popen(command, env={"HOME": home}, stdout=log, stderr=log) as process,
    ):
        try:
            deadline = time.monotonic() + PATIENCE
            while not (found := re.search(r"listening on (ws://\S+)\n", (home / "log").read_text())):
                assert process.poll() is None and time.monotonic() < deadline, (home / "log").read_text()
                time.sleep(0.1)
            with connect(f"{found[1]}/session", proxy=None, max_size=None, ping_interval=None) as socket:
                yield (driven := Firefox(socket))
                assert not driven.errors
        finally:
            process.terminate()
