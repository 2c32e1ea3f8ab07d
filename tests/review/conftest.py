import shutil
import threading
from contextlib import ExitStack

import pytest
from desk_page import Reviewer
from reviewing import CONFIGS, make_run
from workspace import Workspace

from scorecard.api.reviewing import open_desk


@pytest.fixture(scope="session")
def unreviewed(tmp_path_factory):
    ws = Workspace(tmp_path_factory.mktemp("unreviewed"))
    make_run(ws)
    return ws.path


@pytest.fixture
def ran(ws, unreviewed, monkeypatch):
    """A workspace of its own, as the working directory, with a finished run called `run`."""
    shutil.copytree(unreviewed, ws.path, dirs_exist_ok=True)
    monkeypatch.chdir(ws.path)
    return ws


@pytest.fixture
def serve():
    """Opens a desk on the working directory's run, until the test ends."""
    with ExitStack() as stack:

        def start(**options):
            server = stack.enter_context(open_desk("run", **{"port": 0} | options))
            server.thread = thread = threading.Thread(target=server.serve)
            thread.start()
            stack.callback(thread.join)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def newcomer(page, ran, serve):
    page.clock.install(time=0)
    page.clock.pause_at(60)
    return Reviewer(page, ran, serve)


@pytest.fixture
def lead(newcomer):
    newcomer.sit_down(reviewer="lead")
    newcomer.turn_to(CONFIGS[0], "notice")
    return newcomer
