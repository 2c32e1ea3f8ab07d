"""The formats of a real run, through the command."""

import json
from xml.etree import ElementTree

import pytest
from workspace import ROOT

from scorecard.api.judging import judge


@pytest.fixture(scope="module")
def demo(module_ws):
    assert module_ws.cli("demo").returncode == 0
    return module_ws


def report(ws, name, *options):
    assert ws.cli("report", "-o", name, *options).returncode == 0
    return ws.read(name)


def test_the_csv_of_a_run_is_read_back_to_the_same_measures(demo):
    report(demo, "run.csv")
    first = json.loads(report(demo, "run.json"))["configs"]
    again = judge(demo.path / "run.csv", contract=ROOT / "contracts" / "limited-pilot.yaml").model_dump(mode="json")
    for name, card in first.items():
        for part in ("verdict", "measures", "kinds", "tags", "claims", "failed_layers"):
            assert again["configs"][name][part] == card[part]


def test_junit_gives_each_failure_its_evidence(demo):
    root = ElementTree.fromstring(report(demo, "run.xml"))
    assert [root.get(total) for total in ("tests", "failures", "errors")] == ["40", "13", "0"]
    assert "✗ duplicate" in root.find("*[@name='C']/*[@name='R-02']/failure").text


def test_the_committed_example_has_the_demos_tables(demo):
    example = (ROOT / "reports" / "example.md").read_text(encoding="utf-8")
    verdicts = report(demo, "run.md").partition("## Measures")[0].splitlines()
    tables = [line for line in verdicts if line.startswith(("| ", "## "))]
    assert "## C: STOP" in tables
    assert [line for line in tables if line not in example] == []
