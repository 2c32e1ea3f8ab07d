from result_files import counts, value

FIRST = "config,task_id,outcome\nB,1,completed\nB,2,completed\n"
SECOND = "config,task_id,outcome\nB,1,completed\nB,2,failed\n"


def unnamed(table):
    return table.replace("config,", "").replace("B,", "")


def log(task):
    samples = [{"id": 1, "scores": {"match": {"value": "C"}}}]
    return {"eval": {"task": task, "model": "m", "dataset": {"sample_ids": [1, 2]}}, "samples": samples}


def test_the_same_trials_in_two_files_need_a_choice(files):
    assert "--combine repeats or --combine configs" in files.refusal(FIRST, SECOND)


def test_files_as_repeats(files):
    for pair in ((FIRST, SECOND), (unnamed(FIRST), unnamed(SECOND))):
        card = files.card(*pair, combine="repeats")
        assert (value(card, "tasks"), counts(card), value(card, "pass^2")) == (2, (3, 1, 0, 0, 0), 0.5)


def test_files_as_configurations(files):
    for cards in (files.cards(FIRST, SECOND, combine="configs"), files.cards(unnamed(FIRST), unnamed(SECOND))):
        assert {name: value(card, "completed") for name, card in cards.items()} == {"results": 2, "second": 1}


def test_files_with_different_trials_are_parts_of_one_run(files):
    assert counts(files.card(FIRST, "config,task_id,outcome\nB,3,held\n")) == (2, 0, 0, 1, 0)


def test_plans_add_up(files):
    card = files.card(log("a"), log("a"), log("a"), combine="repeats")
    assert (counts(card), value(card, "tasks")) == ((3, 0, 0, 0, 3), 2)


def test_the_ids_of_two_benchmarks_stay_apart(files):
    assert list(files.outcomes(log("a"), log("b"))) == ["a/1", "a/2", "b/1", "b/2"]
    assert "different tasks" in files.refusal(log("a"), log("b"), combine="repeats")


def test_one_file_twice_is_no_repeat(files):
    path = files.write(FIRST)
    assert "named twice" in files.refusal(path, path, combine="repeats")
