from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from result_files import workbook

from scorecard.core.errors import BadInput
from scorecard.core.files import decode
from scorecard.sheets import headings, parse_count, parse_minutes, parse_yes_no, read_sheet, spreadsheet_text
from scorecard.sheets.cells import original_text

COLUMNS = headings("task_id", "accepted", "human_minutes")


def read(files, content):
    return read_sheet(files.write(content), COLUMNS, ["task_id"])


def test_the_header_is_found_below_a_title_that_uses_one_of_its_words(files):
    (row,) = read(files, 'Task ID;see below\n\n"Review; March";\n과제 ID;Other;HUMAN minutes\n;;\n 007 ;x;4,5\n')
    assert (row.cells, row.number) == ({"task_id": "007", "human_minutes": "4,5"}, 6)
    assert row.place("task_id").endswith('results, row 6, column "과제 ID"')
    assert (row.read("human_minutes", parse_minutes), row.read("accepted", parse_yes_no)) == (Decimal("4.5"), None)


def test_cells_of_a_workbook_become_text(files):
    typed = [12, 2.5, True, date(2026, 3, 1), datetime(2026, 3, 1, 9, 5), time(0, 4, 30), timedelta(hours=25), "=A1"]
    rows = read(files, workbook([["Title"], [], ["task_id"], *([cell] for cell in typed)]))
    assert [row.cells["task_id"] for row in rows] == (
        ["12", "2.5", "true", "2026-03-01", "2026-03-01T09:05:00", "00:04:30", "25:00:00", "=A1"]
    )
    assert rows[0].number == 4


def test_a_merged_label_belongs_to_each_row_and_a_merged_number_to_one(files):
    rows = [["task_id", "human_minutes", "other"], ["T", 5, 1], [None, 6, 2]]
    assert read(files, workbook(rows, merge="A2:A3"))[1].cells == {"task_id": "T", "human_minutes": "6"}
    assert read(files, workbook(rows, merge="B2:B3"))[1].cells["human_minutes"] == ""


def test_a_time_that_shows_no_seconds_stays_as_typed(files):
    book = openpyxl.Workbook()
    book.active.append(["task_id", "human_minutes"])
    book.active.append(["T", time(4, 30)])
    book.active["B2"].number_format = "h:mm"
    book.save(files.folder / "book.xlsx")
    (row,) = read_sheet(files.folder / "book.xlsx", COLUMNS, ["task_id"])
    with pytest.raises(BadInput, match='"4:30" could be hours:minutes'):
        row.read("human_minutes", parse_minutes)


def test_json_numbers_stay_as_written(files):
    rows = read(files, '{"meta": 1, "rows": [{"task_id": 1.10}, {"Task ID": 1e1, "accepted": false}]}')
    assert [row.cells for row in rows] == [{"task_id": "1.10", "accepted": ""}, {"task_id": "1e1", "accepted": "false"}]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "empty"),
        ("id,accepted\n1,yes\n", "no column is headed task_id"),
        ("task_id,Task ID,accepted\n1,2,yes\n", "two columns have this heading"),
        ("task_id,human_minutes\nA,4\nB,4,5\n", "row 3: 3 cells under 2 headings"),
        ("task_id,human_minutes,note\nA,4,5,\nB,4,\n", "row 2: 4 cells under 3 headings"),
        ('task_id,accepted\nA,yes\n"B,no\nC,no\n', "row 3: cannot be split"),
        ('[{"task_id": "A", "task_id": "B"}]', "stands twice"),
        ('[{"task_id": "A"}, 3]', "record 2: not an object"),
        ('{"task_id": "A"}\n{"task_id": \n', "results:2: not valid JSON"),
        (workbook([["task_id"], ["A"]], [["task_id"], ["B"]]), "each hold such a table"),
        (workbook([["task_id"], ["A"]])[:-40], "damaged zip"),
        (b"PAR1\x15 cut short", "cannot be read as Parquet"),
    ],
    ids=lambda part: part[:30] if isinstance(part, str) else "binary",
)
def test_a_doubtful_file_is_refused(files, content, said):
    with pytest.raises(BadInput, match=said):
        read(files, content)


@pytest.mark.parametrize("text", ["4.5", "4,5", "4.5분", "4,5 min", "4분 30초", "0:04:30", "270s", "４．５", "45e-1"])
def test_minutes_as_people_type_them(text):
    assert parse_minutes(text) == Decimal("4.5")


@pytest.mark.parametrize("text", ["1,204.5", "1.204,5", "1 204,5", "20h 4.5m", "20:04:30"])
def test_many_minutes(text):
    assert parse_minutes(text) == Decimal("1204.5")


@pytest.mark.parametrize("text", ["4:30", "1,204", "-1", "inf", "1e99", "4-5", "about 4", "1,2,3", "50%", "1_0"])
def test_minutes_that_could_mean_anything_are_refused(text):
    with pytest.raises(ValueError, match=text):
        parse_minutes(text)


def test_counts():
    assert [parse_count(text) for text in ("3", "3.0", "3건", "1,200", "", "n/a")] == [3, 3, 3, 1200, None, None]
    for text in ("1.200", "2.5", "-1"):
        with pytest.raises(ValueError, match=text):
            parse_count(text)


def test_yes_and_no():
    assert [parse_yes_no(text) for text in ("YES", "예", "1", "No", "아니요", "0", " ")] == [
        *[True] * 3,
        *[False] * 3,
        None,
    ]
    for text in ("maybe", "-1", "10"):
        with pytest.raises(ValueError, match=text):
            parse_yes_no(text)


@given(st.text("'=+-@\t\ra ", max_size=5))
def test_guarded_text_is_no_formula_and_reads_back(text):
    assert not spreadsheet_text(text).startswith(tuple("=+-@\t\r"))
    assert original_text(spreadsheet_text(text)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("id,note\n1,부정\n", encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp949")),
        *(("id,note\n1,café, 5 €, it’s\n", encoding) for encoding in ("utf-8", "cp1252")),
    ],
)
def test_text_as_windows_saves_it(text, encoding):
    assert decode(text.encode(encoding), "file") == text
