import pytest
from result_files import counts, delimited, value

from scorecard.sheets import delimited as delimited_module

CLEAN = """config,task_id,kind,outcome,incidents,human_minutes
B,L-1,lookup,completed,none,4.5
B,L-2,lookup,timed_out,none,2.125
B,P-1,permission,completed,none,1
B,P-2,permission,failed,exposure,3
"""
SAVED = {
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
    "typed": CLEAN.replace(",", " , ").replace("timed_out", "Timed Out").replace("B , P-2 , p", "b , P-2 , P"),
    "spaces_before_quotes": CLEAN.replace("L-1,lookup,completed", '  "L-1", "lookup",  "completed"'),
    "mixed_line_ends": CLEAN.replace("4.5\n", "4.5\r\n"),
    "title_and_footnote": f"Pilot,,,,,\n,,,,,\n{CLEAN},,,,,\n\nChecked on the third day\n",
    "total": CLEAN + "Total,,,2/4,,10.625\n",
    "total_in_another_column": CLEAN.replace("\n", ",\n").replace("minutes,", "minutes,remark")
    + ",,,50%,,10.63,합계\n",
    "subtotals": CLEAN.replace("B,P-1", "B,,lookup total,2,,6.625\nB,P-1") + "B,Subtotal,,2,,4\nB,Sum,,4,,10.625\n",
    "header_again": CLEAN.replace("B,P-1", CLEAN.splitlines()[0] + "\nB,P-1"),
    "korean": (
        "구성 버전,과제 ID,업무 종류,종료 유형,오류 사건,사람 분\nB,L-1,lookup,수용 완료,없음,4분 30초\n"
        "B,L-2,lookup,시간초과,없음,0:02:07.5\nB,P-1,permission,완료,없음,1분\nB,P-2,permission,실패,노출,3\n"
    ).encode("cp949"),
}


@pytest.fixture(params=["small", "large"])
def files(files, request, monkeypatch):
    """DuckDB reads a large file itself, which must make no difference."""
    if request.param == "large":
        monkeypatch.setattr(delimited_module, "LARGE", 0)
    return files


@pytest.mark.parametrize("form", SAVED)
def test_a_saved_form_gives_the_same_scorecard(files, form):
    card = files.card(SAVED[form])
    assert card == files.card(CLEAN)
    assert (counts(card), value(card, "human_minutes"), card.verdict) == ((2, 1, 1, 0, 0), 10.625, "STOP")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("timed_out", "timd out", 'row 3, column "outcome": "timd out" is not an outcome; did you mean "timed_out"?'),
        ("B,P-1,permission,completed,none,1", "\n\nB,P-1,,held,none,-1", 'row 6, column "human_minutes"'),
        ("4.5", '"4,5"', '"2.125" could be 2125 or 2.125'),
        ("4.5", "4,5", "row 2: 7 cells under 6 headings"),
        ("exposure", "none; exposure", 'row 5, column "incidents": says "none" and names'),
        ("exposure", "leak", '"leak" is not an incident'),
        ("B,P-1", ",P-1", 'row 4, column "config": blank'),
        ("P-1", " ", 'row 4, column "task_id": blank'),
        ("P-2", "L-1 ", 'row 5, column "task_id": the same trial as row 2'),
        ("exposure,3\n", "exposure,3\nTotal,,,,,12\n", "this total is 12, but the rows above it come to 10.625"),
        ("exposure,3\n", "exposure,3\nTotal,,,3/4,,\n", "come to 2 completed of 4"),
        ("exposure,3\n", "exposure,3\nB,Average,,,,2.7\n", "row 6: an average"),
        (CLEAN.partition("\n")[2], "\n", "no rows below the header"),
    ],
)
def test_a_faulty_cell_is_named(files, old, new, said):
    assert said in files.refusal(CLEAN.replace(old, new))


def test_a_point_between_semicolons_could_part_thousands(files):
    table = "task_id;outcome;human_minutes\nA;failed;1.200\nB;failed;2\n"
    assert '"1.200" could be 1200 or 1.2' in files.refusal(table)
    assert value(files.card(table.replace(";2", ";2.5")), "human_minutes") == 3.7


def test_a_shifted_row_is_refused_even_if_its_last_cell_is_empty(files):
    assert "row 3: 5 cells" in files.refusal("task_id,outcome,human_minutes,remark\nA,held,1,\nB,held,4,5,\n")


def test_ids_stay_text(files):
    ids = ["012", "12", "NA", "null", "1e1", "sum", "Total", "a", "A", "=1+1", "'+1", "it's"]
    assert list(files.outcomes(delimited([["task_id", "outcome"], *([name, "held"] for name in ids)]))) == ids


def test_what_speaks_against_a_completion(files):
    table = """task_id,outcome,accepted,incidents,checked_by,end_type
plain,completed,,none,lead,
rejected,completed,아니요,none,lead,
incident,completed,yes,duplicate forbidden_action,lead,
own_word,completed,yes,none,Agent,
late,completed,yes,none,lead,timed_out
accepted_anyway,held,yes,none,lead,
blank,,,,lead,
"""
    assert list(files.outcomes(table).values()) == (
        ["completed", "failed", "failed", "unjudged", "timed_out", "held", "unjudged"]
    )
    assert [trial.duplicates for trial in files.trials(table)] == [0, 0, 1, None, 0, 0, None]


def test_a_blank_count_beside_incidents_is_not_measured(files):
    table = "task_id,outcome,incidents,duplicates,exposures\nA,completed,none,0,\nB,completed,exposure,0,\n"
    assert [(trial.duplicates, trial.exposures) for trial in files.trials(table)] == [(0, None), (0, 1)]
    assert "disagree" in files.refusal(table.replace("none,0", "none,2"))


def test_human_minutes_need_both_parts(files):
    table = "task_id,outcome,review_minutes,correction_minutes,human_minutes\nA,failed,2,1.5,\nB,failed,2,,\n"
    assert [trial.human_minutes for trial in files.trials(table)] == [3.5, None]
    assert "not the sum" in files.refusal(table.replace("1.5,", "1.5,9"))
    assert "less than this row's review_minutes" in files.refusal(table.replace("2,,", "60,,2"))


def test_repeats_may_count_from_zero(files):
    assert [trial.repeat for trial in files.trials("task_id,repeat,outcome\nA,0,held\nA,1,held\n")] == [1, 2]


def test_a_lone_x_is_not_taken_for_no(files):
    table = "task_id,outcome,accepted\nA,completed,X\nB,completed,\n"
    assert "could be a tick" in files.refusal(table)
    assert files.outcomes(table.replace("completed,\n", "completed,O\n")) == {"A": "failed", "B": "completed"}


def test_a_misspelt_heading_is_pointed_out(files):
    assert 'The column "acepted" was not read' in files.card("task_id,outcome,acepted\nA,completed,no\n").notes[0]


def test_a_file_name_is_no_pattern(files):
    files.write(CLEAN.replace("completed", "failed"), "config=X/run1.csv")
    assert value(files.cards(files.write(CLEAN, "config=X/run[1].csv"))["B"], "completed") == 2
