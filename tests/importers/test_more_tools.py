import json

import pytest
from result_files import counts, value
from workspace import ROOT

WRITTEN = ROOT / "tests" / "data" / "tools"


def test_deepeval_as_it_wrote_it(files):
    right, wrong, raised = files.trial_cards(WRITTEN / "deepeval.json")
    assert [card.trial.outcome for card in (right, wrong, raised)] == ["completed", "failed", "unjudged"]
    assert (wrong.input, wrong.trial.answer, wrong.expected) == ("b", "B", "C")
    assert wrong.trial.reason.endswith("They differ.")
    assert right.attempts[0].evidence.calls[0].args == {"seat": 1}
    assert "the judge is down" in raised.trial.reason


def test_deepeval_passes_only_what_a_metric_passed(files):
    good, bad = {"name": "m", "success": True}, {"name": "n", "success": False}
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    run = {
        "testCases": [
            {"name": "none", "success": True, "metricsData": []},
            {"name": "flaky", "success": True, "metricsData": [good | {"flaky": True}]},
            {"name": "span", "success": True, "metricsData": [good], "trace": {"llmSpans": [{"metricsData": [bad]}]}},
        ],
        "conversationalTestCases": [{"name": "span", "success": True, "metricsData": [good], "turns": turns}],
    }
    assert files.outcomes(run) == {"none": "unjudged", "flaky": "unjudged", "span": "failed", "span #2": "completed"}
    assert [said.content for said in files.trial_cards(run)[-1].attempts[0].evidence.messages] == ["Hi", "Hello"]


def test_pydantic_evals_keeps_the_cases_that_raised(files):
    report = WRITTEN / "pydantic-evals.json"
    assert files.outcomes(report) == {
        "right": "completed",
        "wrong": "failed",
        "evaluator": "unjudged",
        "Case 5": "unjudged",
        "raises": "unjudged",
    }
    assert (value(files.card(report), "tasks"), counts(files.card(report))) == (5, (2, 2, 0, 0, 6))
    assert files.outcomes(report, scorer="length")["right"] == "failed"


def test_promptfoo_sets_weights_and_a_tests_own_repeats(files):
    written = WRITTEN / "promptfoo.json"
    assert files.outcomes(written) == {"threshold": "failed", "weight0": "unjudged", "anyof": "completed"}
    card = files.card(written, assigned=5)
    assert (value(card, "tasks"), counts(card)) == (3, (1, 1, 0, 0, 3))


def test_pytest_reruns_and_expected_failures(files):
    outcomes = files.outcomes(WRITTEN / "junit-reruns.xml")
    assert list(outcomes.values()) == ["failed", "failed", "completed", "failed", "unjudged", "completed"]


def promptfoo(*replies):
    test = {"description": "t", "assert": [{"type": "contains"}]}
    row = {"provider": "m", "prompt": {"label": "p"}, "testCase": test, "success": True}
    return [row | {"response": {"output": output, "cached": cached}} for output, cached in replies]


def test_a_cached_copy_is_no_repeat(files):
    card = files.card(promptfoo(("a", True), ("a", False), ("b", True), ("b", True)))
    assert counts(card) == (2, 0, 0, 0, 2)
    assert "copies from the cache, and so unjudged: 2" in " ".join(card.notes)
    assert counts(files.card(promptfoo(("a", False)), promptfoo(("a", True)), combine="repeats")) == (1, 0, 0, 0, 1)


def inspect_log(*samples, created="1"):
    about = {
        "task": "t",
        "task_id": "same",
        "created": created,
        "model": "m",
        "dataset": {"sample_ids": ["a", "b", "c"]},
    }
    return {"eval": about, "samples": samples}


def sample(name, score="C", **fields):
    return {"id": name, "uuid": name, "scores": {"match": {"value": score}}} | fields


def test_an_inspect_retry_washes_nothing_clean(files):
    book = {"event": "tool", "function": "book", "arguments": {"seat": 1}}
    log = inspect_log(
        sample("a", error_retries=[{"message": "RateLimitError()", "events": [book]}], events=[book]),
        sample("b", error_retries=[{"message": "KeyError()"}]),
        sample("c", error_retries=[{"message": "RateLimitError()", "events": [book, book]}]),
    )
    cards = files.trial_cards(log, write_tools=["book"])
    assert [(card.trial.outcome, card.trial.duplicates) for card in cards] == [
        ("completed", 0),
        ("failed", None),
        ("failed", 1),
    ]
    assert cards[2].attempts[0].incidents[0].kind == "duplicate"


@pytest.mark.parametrize("combine", [None, "repeats"])
def test_a_log_and_its_retry_count_once_in_either_order(files, combine):
    first = inspect_log(sample("a"), sample("b", error={"message": "APIConnectionError()"}), sample("c", "I"))
    retry = inspect_log(sample("b", uuid="again"), sample("c", uuid="anew"), created="2")
    for logs in ((first, retry), (retry, first)):
        assert files.outcomes(*logs, combine=combine) == {"a": "completed", "b": "completed", "c": "failed"}
        assert value(files.card(*logs, combine=combine), "assigned") == 3


def test_terminal_bench(files):
    ends = {
        "solved": (True, "unset", "completed"),
        "wrong": (False, "unset", "failed"),
        "late": (True, "agent_timeout", "timed_out"),
        "long": (False, "context_length_exceeded", "failed"),
        "tests": (None, "test_timeout", "unjudged"),
        "docker": (None, "unknown_agent_error", "unjudged"),
        "install": (False, "agent_installation_failed", "unjudged"),
    }
    tests = {"instruction": "Mend it.", "parser_results": {"test_runs": "passed", "test_output": "failed"}}
    rows = [{"task_id": name, "is_resolved": end[0], "failure_mode": end[1]} for name, end in ends.items()]
    rows[1] |= tests
    path = files.write({"results": rows}, "run/results.json")
    assert "Nothing says how many" in " ".join(files.card(path).why)
    files.write({"agent_name": "terminus", "model_name": "m", "task_ids": [*ends, "lost"]}, "run/run_metadata.json")
    assert files.outcomes(path.parent) == {name: end[2] for name, end in ends.items()} | {"lost": "unjudged"}
    assert "Terminal-Bench's own figure in results.json: 28.6% of 7 run" in files.cards(path)["terminus / m"].notes[0]
    wrong = next(card for card in files.trial_cards(path) if card.trial.task_id == "wrong")
    assert (wrong.input, wrong.trial.reason) == ("Mend it.", "failed a check: test_output")


HARBOR = {
    "solved": (1, None, "completed"),
    "half": (0.5, None, "failed"),
    "late": (1, "AgentTimeoutError", "timed_out"),
    "exit": (0, "NonZeroAgentExitCodeError", "failed"),
    "limit": (0, "ApiRateLimitError", "unjudged"),
    "verifier": (None, "VerifierTimeoutError", "unjudged"),
}


def harbor_job():
    stats = {"reward_stats": {"reward": {}}, "exception_stats": {}}
    for name, (reward, raised, _) in HARBOR.items():
        if reward is not None:
            stats["reward_stats"]["reward"].setdefault(str(reward), []).append(f"{name}__x1")
        if raised:
            stats["exception_stats"][raised] = [f"{name}__x1"]
    return {"n_total_trials": 8, "stats": {"evals": {"codex__m__tasks": stats}}}


def test_a_harbor_job_with_its_trials_and_without(files):
    path = files.write(harbor_job(), "job/result.json")
    expected = {name: outcome for name, (*_, outcome) in HARBOR.items()}
    assert files.outcomes(path) == expected
    for name, (reward, raised, _) in list(HARBOR.items())[:-1]:
        trial = {"task_name": name, "trial_name": f"{name}__x1", "source": "tasks"}
        trial |= {"agent_info": {"name": "codex", "model_info": {"name": "m"}}}
        trial |= {
            "verifier_result": {"rewards": {"reward": reward}},
            "exception_info": raised and {"exception_type": raised},
        }
        files.write(trial, f"job/{name}__x1/result.json")
    call = {"tool_call_id": "1", "function_name": "bash", "arguments": {"command": "ls"}}
    step = {"source": "agent", "message": "Looking.", "tool_calls": [call]}
    step["observation"] = {"results": [{"source_call_id": "1", "content": "a.txt"}]}
    files.write({"steps": [{"source": "user", "message": "List it."}, step]}, "job/half__x1/agent/trajectory.json")
    files.write({"results": {"tests": [{"name": "test_b", "status": "failed"}]}}, "job/half__x1/verifier/ctrf.json")

    assert files.outcomes(path.parent) == expected
    card = files.cards(path)["codex / m"]
    assert counts(card) == (1, 2, 1, 0, 4)
    assert "Harbor's own figure in result.json: 41.7% of 6 run" in card.notes[0]
    half = next(card for card in files.trial_cards(path) if card.trial.task_id == "half")
    assert "test_b" in half.trial.reason
    assert (half.attempts[0].evidence.calls[0].reply, half.trial.answer) == ("a.txt", "Looking.")


def test_harbor_with_several_rewards_needs_a_choice(files):
    rewards = {"speed": {"0.2": ["a__1"]}, "right": {"1": ["a__1"]}}
    job = {"n_total_trials": 1, "stats": {"evals": {"oracle__adhoc": {"reward_stats": rewards}}}}
    assert "has several rewards (speed, right)" in files.refusal(job)
    assert files.outcomes(job, scorer="right") == {"a": "completed"}


def test_tau_bench_says_what_differed_and_what_doing_nothing_would_pass(files):
    def trial(task, reward, *actions):
        call = {"function": {"name": "book", "arguments": '{"seat": 2, "row": "A"}'}}
        traj = [
            {"role": "user", "content": "Hi"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "content": "ok"},
        ]
        about = {"instruction": "You want seat 1.", "actions": actions, "outputs": []}
        return {
            "task_id": task,
            "reward": reward,
            "traj": traj,
            "info": {"task": about, "reward_info": {"info": {"r_actions": reward}}},
        }

    results = [
        trial(0, 0, {"name": "book", "kwargs": {"seat": 1, "row": "A"}}),
        trial(1, 1, {"name": "get_user"}),
        trial(2, 0),
    ]
    wrong, _, surplus = files.trial_cards(results)
    assert wrong.trial.reason.endswith("call 1, book, differs in seat")
    assert surplus.trial.reason.endswith("call 1, book, was not expected")
    assert (wrong.input, wrong.expected) == ("You want seat 1.", 'book {"seat": 1, "row": "A"}')
    assert "Doing nothing would pass 2 of 3 tasks, which hold 1 of the 1 passes: 1, 2" in files.card(results).notes


def test_a_large_file_keeps_its_text_and_says_where_it_breaks(files):
    rows = promptfoo(("한글 😀 " + "x" * 2**20, False), ("cut \ud83d", False))
    text = json.dumps(rows, indent=1).replace("\\ud55c", "한").replace("\n", "\r\n")
    assert [trial.answer[:5] for trial in files.trials("\ufeff" + text)] == ["한글 😀 ", "cut \ufffd"]
    assert "not valid JSON" in files.refusal(text[:-3])
    lines = "\n".join(map(json.dumps, promptfoo(*[("a", False)] * 12)))
    assert files.refusal(lines + "\n{").startswith("results:13: not valid JSON")


def test_a_bare_list_of_a_tools_rows_is_read_as_that_tools(files):
    late = {"task_id": "late", "is_resolved": True, "failure_mode": "agent_timeout"}
    right = {"task_id": "right", "is_resolved": True, "failure_mode": "unset"}
    assert files.outcomes([late, right]) == {"late": "timed_out", "right": "completed"}
    for key in ("metricsData", "metrics_data"):
        raised = {"name": "raised", "success": True, key: [{"name": "m", "success": False, "error": "down"}]}
        assert files.outcomes([raised]) == {"raised": "unjudged"}
