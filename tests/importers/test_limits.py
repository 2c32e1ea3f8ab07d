import gzip
import os

import pytest
from result_files import workbook

HEADER = ["task_id", "outcome"]


@pytest.mark.parametrize(
    "content",
    [
        "Dear all,\nit went well.\n",
        {"name": "other"},
        "<html><body/></html>",
        gzip.compress(b"task_id,outcome"),
        b"\x89PNG\r\n\x1a\n\x81\x8d",
    ],
    ids=["prose", "json", "html", "gzip", "binary"],
)
def test_an_unknown_format_lists_the_known_ones(files, content):
    message = files.refusal(content)
    assert all(name in message for name in ("CSV", "Parquet", "tau2-bench", "Inspect", "promptfoo", "JUnit"))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("[" * 200_000, "nested deeper than the limit"),
        ("<testsuite>" * 300 + "</testsuite>" * 300, "nested deeper than the limit"),
        ('<!DOCTYPE t [<!ENTITY a "b">]><testsuite>&a;</testsuite>', "declares XML entities"),
        ("<testsuite><testcase", "not valid XML"),
        (workbook([HEADER, *[[]] * 3000, [*[None] * 16_000, "far"]]), "spans more than the limit"),
        ({"info": {"num_trials": 10**8}, "tasks": [{"id": 1}]}, "plans more than the limit"),
    ],
    ids=["json", "xml", "entities", "cut", "xlsx", "plan"],
)
def test_past_a_limit(files, content, said):
    assert said in files.refusal(content)


def test_a_file_too_large_is_refused_unread(files):
    os.truncate(path := files.write("task_id,outcome\n"), 2**31)
    assert "larger than the limit of 1024 MiB" in files.refusal(path)


def test_a_missing_file_and_a_folder(files):
    assert "cannot be read" in files.refusal(files.folder / "absent.csv")
    assert "not a file" in files.refusal(files.folder)


def test_a_long_cell_and_half_a_character_are_read(files):
    (trial,) = files.trials([{"task_id": "a\ud83d", "outcome": "held", "answer": "x\n" * 2_000_000}])
    assert (trial.task_id, len(trial.answer)) == ("a?", 4_000_000)
