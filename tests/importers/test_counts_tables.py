import pytest
from result_files import counts, value

TABLE = """config,kind,completed,failed,timed_out,held,duplicates,human_minutes
B,lookup,4,1,0,0,0,10
B,register,3,1,1,0,2,12.5
C,lookup,5,0,0,0,,
"""


def test_a_row_counts_its_incidents_and_minutes_once(files):
    b, c = files.cards(TABLE).values()
    assert (counts(b), value(b, "duplicates"), value(b, "human_minutes")) == ((7, 2, 1, 0, 0), 2, 22.5)
    assert (counts(c), c.measures["duplicates"].state) == ((5, 0, 0, 0, 0), "not_measured")


def test_totals_of_a_configuration_and_of_all_are_skipped(files):
    table = TABLE.replace("C,", "B,합계,7,2,1,0,2,22.5\nC,") + "C total,,5,0,0,0,,\nGrand Total,,12,2,1,0,2,\n"
    assert files.cards(table) == files.cards(TABLE)


def test_a_kind_that_stands_for_all_is_not_counted_twice(files):
    assert files.cards(TABLE.replace("C,", "B,,7,2,1,0,,\nC,") + "All,Overall,12,2,1,0,,\n") == files.cards(TABLE)
    assert counts(files.card("kind,completed,failed\nall,3,1\n")) == (3, 1, 0, 0, 0)


def test_trials_assigned_and_not_counted_are_unjudged(files):
    assert counts(files.card("배정,완료,실패\n10,6,1\n")) == (6, 1, 0, 0, 3)


def test_the_agents_own_count_shows_no_completion(files):
    card = files.card("completed,failed,duplicates,checked_by\n6,1,0,AI agent (self)\n")
    assert (counts(card), card.measures["duplicates"].state) == ((0, 1, 0, 0, 6), "not_measured")


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("C,Total,6,0,0,0,,", 'row 5, column "completed": this total is 6, but the rows above it come to 5'),
        ("C,register,5,,0,0,,", 'row 5, column "failed": blank'),
        ("C,register,2.5,0,0,0,,", "is not a count"),
        ("C,Lookup,5,0,0,0,,", "the same configuration and kind as row 4"),
        ("C,register,0,0,0,0,1,", "in a row without trials"),
    ],
)
def test_a_faulty_row_is_named(files, row, said):
    assert said in files.refusal(f"{TABLE}{row}\n")
