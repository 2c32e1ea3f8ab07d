import json

import pytest
from result_files import counts, value

TOOLS = {"write_tools": ["book", "cancel", "pay"], "undo_tools": ["cancel"]}


def turn(tool, arguments="{}", reply="ok"):
    call = {"id": "same", "function": {"name": tool, "arguments": arguments}}
    return [{"role": "assistant", "tool_calls": [call]}, {"role": "tool", "tool_call_id": "same", "content": reply}]


def trial(*turns, task=0, reward=1.0, **info):
    traj = [message for each in turns for message in each]
    return {"task_id": task, "trial": 0, "reward": reward, "info": {"reward_info": {}} | info, "traj": traj}


BOOK = turn("book", '{"seat": 1, "row": "A"}')
IN_TEXT = [
    {"role": "assistant", "content": 'Thought: now\nAction:\n{"name": "book", "arguments": {"seat": 1}}'},
    {"role": "user", "content": "API output: booked"},
]


@pytest.mark.parametrize(
    ("turns", "duplicates"),
    [
        ([BOOK, turn("book", '{"row":"A","seat":1.0}')], 1),
        ([BOOK, BOOK, BOOK], 1),
        ([BOOK, turn("cancel", reply="Error: no such booking"), BOOK], 1),
        ([turn("cancel"), turn("cancel")], 1),
        ([IN_TEXT, IN_TEXT], 1),
        ([BOOK, turn("cancel"), BOOK], 0),
        ([turn("book", reply="Error: full"), turn("book")], 0),
        ([BOOK, turn("book", '{"seat": 2, "row": "A"}')], 0),
        ([turn("search"), turn("search")], 0),
        ([BOOK[:1], turn("search"), BOOK], 0),
        ([], None),
    ],
)
def test_duplicates_in_a_transcript(files, turns, duplicates):
    (found,) = files.trials([trial(*turns)], **TOOLS)
    assert (found.duplicates, found.outcome) == (duplicates, "failed" if duplicates else "completed")


def test_the_receipt_lists_the_writes_between(files):
    results = [trial(BOOK, turn("search"), turn("pay"), BOOK)]
    receipt = "as calls 1 and 4. Writes between them: pay (#3)."
    assert receipt in files.trials(results, **TOOLS)[0].reason
    assert receipt in " ".join(files.card(results, **TOOLS).notes)
    assert files.card(results).measures["duplicates"].state == "not_measured"


def test_tau_bench_outcomes(files):
    results = [trial(), trial(task=1, reward=0.5), trial(task=2, reward=0, reward_info=None)]
    results.append(trial(task=3, reward=0, error="rate limit"))
    expected = [("completed", "finished"), ("failed", "finished"), ("failed", "call_limit"), ("unjudged", "error")]
    for content in (results, "\n".join(map(json.dumps, results))):
        assert [(found.outcome, found.end_type) for found in files.trials(content)] == expected
    assert "results, at [1].reward" in files.refusal([trial(), trial(reward="good")])


def simulation(task, ended="user_stop", messages=(), **reward):
    reward = {"reward": 1.0, "db_check": {"db_match": True}, "reward_basis": ["DB"]} | reward
    return {"task_id": task, "trial": 0, "termination_reason": ended, "reward_info": reward, "messages": messages}


def tau2(tasks, *simulations, trials=1):
    info = {"num_trials": trials, "agent_info": {"llm": "model"}}
    return {"info": info, "tasks": [{"id": task} for task in tasks], "simulations": simulations}


def test_tau2_outcomes(files):
    results = tau2(
        "abcdefgh",
        simulation("a"),
        simulation("b", "max_steps"),
        simulation("c", "timeout"),
        simulation("d", "infrastructure_error", reward=0),
        simulation("e", db_check=None, reward_basis=None, info={"note": "No evaluation criteria"}),
        simulation("f", reward_basis=["COMMUNICATE"]),
        simulation("g", reward=0, info={"error": "replay failed"}),
    )
    assert list(files.outcomes(results).values()) == ["completed", "failed", "timed_out", *["unjudged"] * 5]


def test_tau2_counts_against_the_plan_and_shows_both_figures(files):
    card = files.cards(tau2("abcd", simulation("a"), simulation("b"), simulation("c", reward=0)))["model"]
    assert counts(card) == (2, 1, 0, 0, 1)
    assert card.notes[0].endswith("66.7% of 3 run. Here: 50% of 4 assigned.")
    assert "1 had no result in the file" in card.notes[1]


def test_the_plan_gives_the_number_even_where_its_ids_differ(files):
    card = files.card(tau2("abc", simulation("x"), simulation("y"), trials=2))
    assert (value(card, "assigned"), counts(card)) == (6, (2, 0, 0, 0, 4))


def test_tau2_pairs_parallel_calls_and_leaves_out_the_users(files):
    def both(role, failing):
        calls = [{"id": name, "name": name, "arguments": {}} for name in ("book", "pay")]
        replies = [{"role": "tool", "id": name, "error": name == failing} for name in ("pay", "book")]
        return [{"role": role, "tool_calls": calls}, *replies]

    messages = [*both("assistant", "book"), *both("user", None), *both("assistant", None)]
    (found,) = files.trials(tau2("a", simulation("a", messages=messages)), **TOOLS)
    assert found.duplicates == 1
    assert "pay succeeded twice" in found.reason
