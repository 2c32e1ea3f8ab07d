import subprocess
import sys

from result_files import counts

SUITE = """
import pytest

@pytest.fixture
def broken():
    raise RuntimeError

@pytest.fixture
def untidy():
    yield
    raise RuntimeError

def test_passes(): pass
def test_fails(): assert False
def test_fails_and_errs(untidy): assert False
def test_errs(broken): pass
def test_errs_afterwards(untidy): pass
def test_skips(): pytest.skip()
@pytest.mark.xfail
def test_is_expected_to_fail(): assert False
"""


def test_a_file_that_pytest_wrote(files):
    files.write(SUITE, "test_agent.py")
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "--junitxml=out.xml"]
    subprocess.run(command, cwd=files.folder, capture_output=True, check=False)
    outcomes = files.outcomes(files.folder / "out.xml")
    assert list(outcomes.values()) == ["completed", "failed", "failed", *["unjudged"] * 3, "failed"]
    assert next(iter(outcomes)) == "test_agent::test_passes"


def test_suites_nest_and_their_totals_are_not_trusted(files):
    xml = """<testsuite name="all" tests="9" failures="0">
      <testsuite name="a"><testcase name="same"/></testsuite>
      <testsuite name="b"><testcase name="same"><failure/></testcase></testsuite>
      <testcase name="empty" assertions="0"/>
      <testcase name="disabled" status="notrun"/>
      <testcase name="flaky"><flakyFailure/></testcase>
      <testcase name="slow"><failure message="Failed: Timeout &gt;1s"/></testcase>
    </testsuite>"""
    assert files.outcomes(xml) == {
        "all/a/same": "completed",
        "all/b/same": "failed",
        "empty": "unjudged",
        "disabled": "unjudged",
        "flaky": "failed",
        "slow": "timed_out",
    }
    assert "The file's totals say 9 tests, and it holds 6." in files.card(xml).notes


def test_cases_of_one_name_are_one_test_unless_the_total_counts_each(files):
    xml = '<testsuite tests="{}"><testcase name="t"/><testcase name="t"><failure/></testcase></testsuite>'
    assert counts(files.card(xml.format(1))) == (0, 1, 0, 0, 0)
    assert counts(files.card(xml.format(2))) == (1, 1, 0, 0, 0)


def test_a_file_without_cases_is_refused(files):
    assert "holds no results" in files.refusal('<testsuites tests="5"/>')
