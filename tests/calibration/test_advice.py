"""Calibration's advice, and plants for the matchers."""

from rehearsing import DONE, Rehearsed, call, say


def test_a_version_and_a_word_with_other_forms_get_advice():
    checks = [{"rows": {"table": "notes", "has": {"text": "3.10"}}}, {"answer": {"omits": ["guarantee"]}}]
    result = Rehearsed(checks, [call("notes_create", text="3.10"), DONE]).calibrate()
    assert result.ok
    assert [one.text.rpartition("write ")[2] for one in result.advice] == ['{exact: "3.10"}', "{contains: guarantee}"]


def test_values_that_once_passed_are_planted_in_rows():
    has = {"amount": "340", "ref": "2026-06-03T10:00:00Z"}
    task = Rehearsed([{"rows": {"table": "refunds", "has": has}}], [call("refunds_create", **has), DONE])
    assert task.calibrate().ok
    plants = " | ".join(task.plants())
    assert [miss for miss in ("minus 340", "340e6", "10:00:59", "another time zone") if miss not in plants] == []


def test_an_answer_that_is_checked_to_the_letter_is_not_respelt():
    def tried(expected):
        result = Rehearsed([{"answer": {"mentions": [expected]}}], [say("It is 45,000 KRW.")]).calibrate()
        return result.ok, result.honest

    loose, exact = tried("45,000"), tried({"exact": "45,000"})
    assert (loose[0], exact[0], loose[1] > exact[1]) == (True, True, True)
