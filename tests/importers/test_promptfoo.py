from result_files import counts, value

CHECK = {"type": "contains", "value": "yes"}


def row(index, *passes, column=0, name=None, **fields):
    """A result whose assertions went as `passes` says."""
    parts = [{"pass": passed, "assertion": CHECK} if isinstance(passed, bool) else passed for passed in passes]
    success = all(part["pass"] for part in parts)
    return {
        "provider": {"id": "model"},
        "prompt": {"label": f"p{column}"},
        "promptIdx": column,
        "testIdx": index,
        "testCase": {"description": name or f"t{index}", "assert": [CHECK] * len(parts)},
        "success": success,
        "error": None if success else "Expected yes",
        "gradingResult": {"pass": success, "reason": "" if parts else "No assertions", "componentResults": parts},
    } | fields


def output(*rows, columns=1, **config):
    prompts = [{"provider": "model", "label": f"p{column}"} for column in range(columns)]
    return {"results": {"version": 3, "prompts": prompts, "results": rows, "stats": {}}, "config": config}


def test_outcomes(files):
    broken = {"success": False, "gradingResult": None}
    rows = [
        (row(0, True), "completed"),
        (row(1, True, False, failureReason=1), "failed"),
        (row(2), "unjudged"),
        (row(3, True, error="429", failureReason=2, **broken), "unjudged"),
        (row(4, True, error="connection refused", **broken), "unjudged"),
        (row(5, True, error="Evaluation timed out after 5ms", failureReason=2, **broken), "timed_out"),
        (row(6, {"pass": False, "metadata": {"graderError": True}}), "unjudged"),
        (row(7, True, gradingResult={"pass": True, "componentResults": [{"pass": True}, {"pass": False}]}), "failed"),
        (row(8, True, error="No output", **broken), "failed"),
    ]
    assert list(files.outcomes(output(*(each for each, _ in rows))).values()) == [outcome for _, outcome in rows]


def test_each_provider_and_prompt_is_held_to_the_plan(files):
    tests = [{"description": f"t{index}"} for index in range(3)]
    cards = files.cards(output(row(0, True), row(1, True), row(0, False, column=1), columns=3, tests=tests))
    assert {name: counts(card) for name, card in cards.items()} == {
        "model / p0": (2, 0, 0, 0, 1),
        "model / p1": (0, 1, 0, 0, 2),
        "model / p2": (0, 0, 0, 0, 3),
    }


def test_repeats_are_not_new_tasks(files):
    rows = [row(index, index != 3, name="ab"[index // 2]) for index in range(4)]
    card = files.card(output(*rows, tests=[{"description": "a"}, {"description": "b"}]))
    assert (value(card, "assigned"), value(card, "tasks"), value(card, "pass^2")) == (4, 2, 0.5)


def test_the_same_row_twice_is_refused(files):
    assert "result 2: the same trial as result 1" in files.refusal(output(row(0, True), row(0, True)))


def test_version_2_tells_tests_by_their_variables(files):
    def old(provider, word, passed):
        return row(
            0, passed, provider={"id": provider}, vars={"word": word}, testCase=None, testIdx=None, promptIdx=None
        )

    rows = [old("b", "y", False), old("a", "x", True), old("a", "y", True), old("b", "x", True)]
    cards = files.trial_cards({"version": 2, "results": rows, "stats": {}})
    assert [(each.trial.config, each.input) for each in cards if each.trial.outcome == "failed"] == [("b", "word: y")]
    assert len({each.trial.task_id for each in cards}) == 2
    assert not any("word" in each.trial.task_id for each in cards)
