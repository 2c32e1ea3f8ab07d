"""Any table written out and read back gives the same scorecard, in any format and any order of rows."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from hypothesis import given, settings
from hypothesis import strategies as st
from result_files import Files, counts, delimited, objects, workbook

from scorecard.core.records import OUTCOMES

HEADER = ["task_id", "config", "kind", "outcome", "incidents", "human_minutes", "answer"]
TEXT = st.text("aZ09 가힣,;|\"'=+-@.\n", min_size=1, max_size=8).map(str.strip).filter(bool)
ROWS = st.lists(
    st.tuples(
        TEXT,
        st.sampled_from(["B", "구성, C"]),
        st.sampled_from(["lookup", "permission"]),
        st.sampled_from(OUTCOMES),
        st.sampled_from(["none", "none", "duplicate", "exposure, duplicate", None]),
        st.none() | st.integers(0, 10**6).map(lambda hundredths: hundredths / 100),
        TEXT,
    ),
    min_size=1,
    max_size=12,
    unique_by=lambda row: row[:2],
)


def forms(files, table):
    yield delimited(table, "\t", "utf-16")
    yield delimited([[str(c).replace(".", ",") if isinstance(c, float) else c for c in row] for row in table], ";")
    yield workbook([["Notes"]], [["Results"], [], *table])
    yield objects(table)
    yield "".join(json.dumps(row) + "\n" for row in objects(table))
    yield files.parquet(table)


@settings(max_examples=8)
@given(ROWS)
def test_every_format_gives_the_same_trials(rows):
    with TemporaryDirectory() as folder:
        files, table = Files(Path(folder)), [HEADER, *rows]
        trials, cards = files.trials(delimited(table)), files.cards(delimited(table))
        assert [(trial.task_id, trial.human_minutes, trial.answer) for trial in trials] == [
            (r[0], *r[5:]) for r in rows
        ]
        assert sum(sum(counts(card)) for card in cards.values()) == len(rows)
        for form in forms(files, table):
            assert files.trials(form) == trials
        assert files.cards(files.parquet(table)) == cards


@settings(max_examples=10)
@given(ROWS.flatmap(lambda rows: st.tuples(st.just(rows), st.permutations(rows))))
def test_the_order_of_rows_changes_nothing(orders):
    with TemporaryDirectory() as folder:
        first, second = (Files(Path(folder)).cards(delimited([HEADER, *rows])) for rows in orders)
        assert first == second


def test_an_exported_table_gives_the_same_measures(ws):
    ws.write("contract.yaml", {"assigned": 3, "pilot_if": ["completed >= 1"]})
    ws.write(
        "first.csv",
        "config,task_id,kind,tags,outcome,duplicates,exposures,review_minutes,correction_minutes,seconds,cost,claim\n"
        'B,-1,permission,"a, b",completed,0,0,1,0.5,2,0.01,refused\nB,2,lookup,a,completed,2,,1,,3,,done\n',
    )
    assert ws.cli("report", "first.csv", "--contract", "contract.yaml", "-o", "again.csv").returncode == 0
    first, again = (ws.json("judge", name, "--contract", "contract.yaml") for name in ("first.csv", "again.csv"))
    assert again["configs"] == first["configs"]
    assert first["configs"]["B"]["measures"]["duplicates"]["value"] == 2
