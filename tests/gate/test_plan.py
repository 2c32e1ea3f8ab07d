import math

import pytest
from judging import contract

from scorecard.core.errors import BadInput
from scorecard.gate.planning import forecast

TERMS = {"name": "pilot", "assigned": 20, "stop_if": ["duplicates > 0"], "pilot_if": ["completed >= 15"]}


def at_least(least, trials, rate):
    return sum(math.comb(trials, n) * rate**n * (1 - rate) ** (trials - n) for n in range(least, trials + 1))


def planned(rate, repeats=1, certainty=0.95, **terms):
    return forecast(contract(**TERMS | terms), rate, repeats, certainty)


def test_the_command(ws):
    arguments = ("plan", "--contract", ws.write("contract.yaml", TERMS), "--true-rate")
    assert "whose true rate is 60% 13% of the time" in ws.cli(*arguments, "60%").stdout
    found = ws.json(*arguments, 0.6, "--repeats", 2)
    chances = found["pass_probability"], found["pass_probability_all_or_nothing"]
    assert chances == pytest.approx((at_least(15, 20, 0.6), at_least(8, 10, 0.6)))
    assert found["assumed_met"] == ["duplicates > 0"]
    assert "0.6 or 60%" in ws.refused(*arguments, 60)


@pytest.mark.parametrize(
    ("terms", "chance"),
    [
        ({"pilot_if": ["completion_rate > 75%"]}, at_least(16, 20, 0.7)),
        ({"pilot_if": ["completion_rate_low >= 50%"]}, at_least(15, 20, 0.7)),
        ({"pilot_if": ["held < 3"], "stop_if": ["completed < 12"]}, at_least(12, 20, 0.7)),
        ({"pilot_if": ["completed >= 15", "completed != 20"]}, at_least(15, 20, 0.7) - 0.7**20),
        ({"pilot_if": ["completed >= 21"]}, 0),
    ],
)
def test_every_clause_on_completion_counts(terms, chance):
    assert planned(0.7, **terms).pass_probability == pytest.approx(chance)


def test_sure_agents():
    assert (planned(0).pass_probability, planned(1).pass_probability) == (0, 1)


def test_pass_k_is_simulated_and_says_so():
    found = planned(0.8, repeats=2, pilot_if=["pass^2 >= 70%"])
    assert found.estimate
    assert found.pass_probability == pytest.approx(at_least(7, 10, 0.64), abs=0.02)


@pytest.mark.parametrize("rate", [0.6, 0.85])
def test_the_tasks_needed_and_any_more_give_the_certainty(rate):
    def right(tasks):
        passed = at_least(math.ceil(0.75 * tasks), tasks, rate)
        return passed if rate > 0.75 else 1 - passed

    needed = planned(rate, certainty=0.9).tasks_needed
    assert right(needed - 1) < 0.9 <= min(map(right, range(needed, 200)))


def test_no_number_of_tasks_settles_a_rate_on_the_bar():
    assert planned(0.75).tasks_needed is None


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ({"repeats": 3}, "divides it"),
        ({"certainty": 1}, "--certainty"),
        ({"pilot_if": ["held < 3"]}, "nothing to plan"),
        ({"assigned": None, "pilot_if": ["completion_rate > 0"]}, 'add "assigned"'),
    ],
)
def test_what_cannot_be_planned_is_refused(arguments, said):
    with pytest.raises(BadInput, match=said):
        planned(0.6, **arguments)
