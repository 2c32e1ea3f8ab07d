"""Checks and agent kinds of the user's own, beside a taskset and in an installed package."""

import subprocess
import sys

import pytest

CHECKS = """
import scorecard

seen = []

@scorecard.check
def signed_off(trial, by: str, times: int = 1):
    seen.append(trial.after["board"].append("stray"))
    assert len(seen) == 1 and [message.role for message in trial.messages] == ["user", "assistant"]
    odd = {"Nothing": None, "One": 1}
    if "Boom" in trial.answer:
        raise SystemExit("boom")
    return odd.get(trial.answer, trial.answer.endswith(by) or f"not signed by {by}")

class Echo(scorecard.AgentKind):
    words: str

    def respond(self, brief, tools):
        return self.words

scorecard.register("agent kind", "echo", Echo)
"""
SAID = {"right": "Seen by 2026", "wrong": "Seen by sales", "none": "Nothing", "truthy": "One", "exits": "Boom"}
OUTCOMES = {"right": "completed", "wrong": "failed", "none": "unjudged", "truthy": "unjudged", "exits": "unjudged"}


def describe(ws, settings=None, **top):
    checks = [{"signed_off": settings or {"by": 2026}}]
    task = {"id": "T", "input": "Approve it.", "final_check": checks, "reference": [{"say": "Approved by 2026"}]}
    ws.write("set/taskset.yaml", {"name": "set", "tasks": [task]} | top)
    ws.write("agents.yaml", {name: {"echo": {"words": words}} for name, words in SAID.items()})
    ws.write("contract.yaml", {"pilot_if": ["completion_rate >= 100%"]})


def outcomes(ws):
    ws.cli("run", "set", "--agents", "agents.yaml", "--contract", "contract.yaml", "--name", "r", "--repeats", 2)
    return {(row["config"], row["outcome"]) for row in ws.json("trials", "r")}


def assert_readable(ws):
    assert ws.json("audit", "r")["ok"]
    assert ws.json("judge", "r")["configs"]["right"]["verdict"] == "LIMITED_PILOT"
    assert "not signed by 2026" in ws.cli("trials", "r", "--config", "wrong").stdout
    assert ws.cli("report", "r", "-o", "r.html").stderr == ""
    assert ws.cli("review", "r", "--sheet", "r.csv").returncode == 0


def test_a_file_beside_the_taskset(ws):
    ws.write("set/checks.py", CHECKS)
    describe(ws, plugins=["checks.py"])
    assert outcomes(ws) == OUTCOMES.items()
    ws.edit("set/checks.py", "endswith", "startswith")
    resumed = ws.refused("run", "set", "--agents", "agents.yaml", "--contract", "contract.yaml", "--resume")
    assert "plugins" in resumed
    (ws.path / "set" / "checks.py").unlink()
    assert_readable(ws)


def test_an_installed_package(ws):
    ws.write("package/signing_checks.py", CHECKS)
    ws.write(
        "package/pyproject.toml",
        """
        [build-system]
        requires = ["hatchling"]
        build-backend = "hatchling.build"
        [project]
        name = "signing-checks"
        version = "1"
        entry-points."scorecard.plugins".signing = "signing_checks"
        [tool.hatch.build]
        include = ["signing_checks.py"]
        """,
    )
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel"]
    subprocess.run(build, cwd=ws.path / "package", check=True, capture_output=True)
    (wheel,) = ws.path.glob("package/dist/*.whl")
    subprocess.run(
        [
            sys.executable,
            "-m",
            "uv",
            "pip",
            "install",
            "--offline",
            "--python",
            sys.executable,
            "--target",
            ws.path / "site",
            wheel,
        ],
        check=True,
    )
    describe(ws)
    assert 'unknown check "signed_off"' in ws.refused("calibrate", "set")
    ws.env["PYTHONPATH"] = str(ws.path / "site")
    assert outcomes(ws) == OUTCOMES.items()
    del ws.env["PYTHONPATH"]
    assert_readable(ws)


@pytest.mark.parametrize(
    ("code", "settings", "message"),
    [
        (CHECKS, {"by": "x", "time": 2}, 'unknown key "time"; did you mean "times"?'),
        (CHECKS, {"by": "x", "times": "often"}, '"times" must be a whole number'),
        (CHECKS.replace("signed_off", "rows"), None, 'the check "rows" is already defined'),
        (CHECKS + CHECKS, None, 'the check "signed_off" is already defined'),
        ("\nimport no_such_module", None, "checks.py:2: ModuleNotFoundError"),
        ("\n\ndef broken(:", None, "checks.py:3: SyntaxError"),
    ],
    ids=range(6),
)
def test_what_cannot_work_is_refused_on_load(ws, code, settings, message):
    ws.write("set/checks.py", code)
    describe(ws, settings, plugins=["checks.py"])
    assert message in ws.refused("calibrate", "set")
