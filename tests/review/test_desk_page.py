"""The desk in Chromium. The page's clock stands still until a test moves it."""

import pytest
from browser import chromium, page  # noqa: F401
from office import rows
from playwright.sync_api import expect
from reviewing import CONFIGS, RUBRIC, facts

from scorecard.api.records import trial_card

CAREFUL, SLOPPY = CONFIGS
SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


class Reviewer:
    def __init__(self, tab, ws, serve):
        self.tab, self.ws, self.serve = tab, ws, serve
        tab.clock.install(time=0)
        tab.clock.pause_at(60)

    def sit_down(self, **options):
        self.server = self.serve(**options)
        self.tab.goto(self.server.address)
        self.settle()

    def settle(self):
        expect(self.tab.locator("body")).to_have_attribute("aria-busy", "false", timeout=30_000)

    def press(self, *keys):
        for key in keys:
            self.tab.keyboard.press(key)
            self.settle()

    def type(self, key, text):
        self.press(key)
        self.tab.keyboard.insert_text(text)

    def turn_to(self, config, task):
        self.trial_id = rows(self.ws)[config, task].trial_id
        self.press("l")
        self.tab.locator("#entry-list button", has_text=self.trial_id).focus()
        self.press("Enter")

    def let_pass(self, seconds):
        self.tab.clock.fast_forward(seconds * 1000)

    def leave_for(self, seconds):
        self.tab.evaluate(SET_HIDDEN, True)
        self.let_pass(seconds)
        self.tab.evaluate(SET_HIDDEN, False)

    def times(self):
        return [self.tab.input_value(f"#{clock}-time") for clock in ("review", "correction", "wait")]

    def text(self, selector):
        return self.tab.inner_text(selector)

    def saved(self):
        return [review.model_dump() for review in trial_card(self.trial_id, "run").reviews]


@pytest.fixture
def newcomer(page, ran, serve):  # noqa: F811
    return Reviewer(page, ran, serve)


@pytest.fixture
def lead(newcomer):
    newcomer.sit_down(reviewer="lead")
    newcomer.turn_to(CAREFUL, "notice")
    return newcomer


def test_a_whole_review_from_the_keyboard(newcomer, ran):
    newcomer.sit_down()
    newcomer.tab.keyboard.type("Team lead")
    newcomer.press("Enter", "Enter")
    assert newcomer.text("#problem") == "Accept or reject it first."
    lessons = []
    for _ in range(6):
        assert "What the checks found" not in newcomer.text("#evidence")
        newcomer.press("a", "Enter", "r")
        lessons.append(newcomer.text("#effect")[0])
        newcomer.press("Enter")
    for _ in range(8):
        newcomer.let_pass(30)
        newcomer.press("a", "Enter")
    assert newcomer.tab.is_visible("#finished")
    assert (sorted(lessons), facts(ran).reviewers.practice["Team lead"].value) == ([*"✓✓✓✗✗✗"], 0.5)
    assert {(row.accepted, row.human_minutes, row.wait_minutes) for row in rows(ran).values()} == {(True, 0.5, 0)}


def test_the_three_clocks_stay_apart_and_can_be_paused_and_corrected(lead):
    assert RUBRIC in lead.text("#evidence")
    for key, seconds in (("1", 30), ("2", 60), ("3", 90), ("p", 45)):
        lead.press(key)
        lead.let_pass(seconds)
    assert lead.times() == ["0:30", "1:00", "1:30"]
    lead.press("a")
    lead.type("t", "soon")
    lead.press("Control+Enter")
    assert lead.saved() == []
    lead.tab.fill("#review-time", "4:30")
    lead.tab.fill("#wait-time", "")
    lead.press("Enter", "Enter")
    assert [(one["review_minutes"], one["correction_minutes"], one["wait_minutes"]) for one in lead.saved()] == [
        (4.5, 1, None)
    ]


def test_reviewing_stops_while_the_reviewer_is_away(lead):
    lead.let_pass(10)
    lead.leave_for(600)
    lead.let_pass(5)
    assert lead.times()[0] == "0:15"
    lead.press("Shift")
    lead.let_pass(3600)
    assert (lead.times()[0], lead.text("#pausing")) == ("2:15", "Stopped: resume")
    lead.press("Shift", "u")
    assert (lead.times()[0], lead.text("#pausing")) == ("0:15", "Pause")


def test_correcting_goes_on_in_another_window_but_not_all_night(lead):
    lead.press("2")
    lead.leave_for(600)
    assert lead.times() == ["0:00", "10:00", "0:00"]
    lead.leave_for(8 * 3600)
    assert lead.times()[1] == "40:00" and "30:00 was counted" in lead.text("#away")
    lead.press("u")
    assert lead.times()[1] == "10:00"


def test_nothing_is_lost_on_a_reload_or_a_failed_save(lead):
    lead.let_pass(45)
    lead.press("r")
    lead.type("n", "너무 짧습니다")
    lead.tab.route("**/item?id=*", lambda route: route.abort())
    lead.press("Control+Enter")
    assert "Not saved yet" in lead.text("#problem") and lead.saved() == []
    lead.tab.unroute("**/item?id=*")
    lead.tab.reload()
    lead.settle()
    lead.press("Enter")
    (saved,) = lead.saved()
    assert (saved["accepted"], saved["note"], saved["review_minutes"]) == (False, "너무 짧습니다", 0.75)


def test_an_earlier_entry_can_be_looked_at_or_changed(lead, ran):
    lead.let_pass(20)
    lead.press("a", "Enter")
    digest = facts(ran).digest
    lead.turn_to(CAREFUL, "notice")
    lead.let_pass(20)
    lead.press("Enter")
    assert facts(ran).digest == digest
    lead.turn_to(CAREFUL, "notice")
    lead.tab.locator(".answer").select_text()
    lead.press("r", "e", "e", "Enter")
    saved = lead.server.desk.item("lead", lead.trial_id)["saved"]
    assert (saved.disputed_claim, saved.cause) == ("Please note that the office is shut on Friday.", "ambiguous_rule")
    assert (rows(ran)[CAREFUL, "notice"].outcome, saved.review_minutes) == ("failed", pytest.approx(1 / 3, abs=1e-3))


def test_an_agents_text_stays_text_on_a_narrow_korean_page(newcomer):
    newcomer.tab.set_viewport_size({"width": 360, "height": 700})
    newcomer.sit_down(reviewer="</script>팀장", lang="ko")
    newcomer.turn_to(SLOPPY, "look")
    newcomer.press("s", "a")
    assert "</script><img src=x onerror=marker()> 한글 \\u0001" in newcomer.text(".answer")
    assert newcomer.tab.locator("img").count() == 0
    assert "</script>팀장" in newcomer.text("header") and "검사 실패" in newcomer.text("#evidence")
    assert "검사를 뒤집지는 못하며" in newcomer.text("#effect")
    assert newcomer.tab.evaluate("document.documentElement.scrollWidth") <= 360
