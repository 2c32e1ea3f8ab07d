"""The HTML report in a real browser."""

import pytest
from browser import chromium, page  # noqa: F401
from playwright.sync_api import expect

from scorecard.reporting.formats import write_report
from scorecard.reporting.page import trial_data
from scorecard.reporting.page.embedding import plotly_script

expect.set_options(timeout=30_000)


@pytest.fixture
def opened(page, tmp_path):  # noqa: F811
    """Opens a report. Any request beyond the file itself fails the test, as does anything in the console."""
    stray = []
    page.on("request", lambda request: request.url.startswith(("file:", "blob:")) or stray.append(request.url))
    page.on("console", lambda message: stray.append(message.text))

    def open_report(scorecard, cards, **options):
        write_report(tmp_path / "report.html", scorecard, cards, **options)
        page.goto((tmp_path / "report.html").as_uri())
        page.wait_for_selector("body.ready", timeout=60_000)
        return page

    yield open_report
    assert not stray


def assert_shows(locator, *parts):
    text = " ".join(locator.inner_text().split())
    assert [part for part in parts if part not in text] == []


def test_a_reviewer_can_say_what_was_decided_why_what_is_unknown_and_until_when(opened, full):
    tab = opened(*full)
    assert_shows(tab.locator(".banner"), "STOP", "Observed", "Sandbox", "expired", "until 2026-06-30", "the sales team")
    deciding = tab.locator(".config").first
    assert_shows(deciding, "duplicates > 0 1 ✗ triggered", "Exposures not measured", "Human minutes 12", "Unjudged ? 0")
    assert_shows(tab.locator("#verdict"), "What if", "Chance alone", "95% interval 30.1% to 95.4%")
    assert_shows(tab.locator(".not-known"), "Not fully measured for new, old: Exposures; Cost.")
    assert_shows(tab.locator("#details"), "Said done 3 ✗ 1", "urgent", "got worse: T1", "People alone", "Quotation")
    assert_shows(tab.locator("#trust"), "no negative test", "winter", "model-7", "0.62", "Ambiguous rule", "d1d1")
    assert tab.locator(".chart .plot-container").count() == 5
    expect(tab.locator("#rates")).to_contain_text("bar: 75%")
    assert "default-src 'none'" in tab.locator("meta[http-equiv]").get_attribute("content")


def test_a_finding_is_followed_to_its_call_row_or_line(opened, full):
    tab = opened(*full)
    card, entries = tab.locator("#card"), tab.locator("#list button")
    tab.locator(".tiles a").click()
    expect(entries).to_have_count(1)
    assert_shows(card, "Register A-17.", "1152921504606846977", "M17#L4 by Friday", "slow did not fire", "rejected")
    card.get_by_text("Go to call 1").click()
    expect(card.locator(".followed")).to_contain_text('"error": "lost"')
    card.get_by_text("Attempt 1").click()
    expect(card).to_contain_text("written twice")

    card.get_by_role("button", name="old").click()
    expect(card.locator("h3")).to_contain_text("T1 · old · Completed")
    tab.select_option("#filter-incident", "")
    tab.select_option("#filter-config", "old")
    expect(entries).to_have_count(4)
    tab.fill("#search", "BY friday")
    expect(entries).to_have_count(0)
    tab.select_option("#filter-config", "")
    expect(entries).to_have_count(1)


def test_peoples_text_stays_text_and_fits_a_phone(opened, page, awkward_names):  # noqa: F811
    page.set_viewport_size({"width": 380, "height": 800})
    tab = opened(*awkward_names)
    expect(tab.locator("#card .quote")).to_contain_text("</script><!--<script><img src=x onerror=marker()> {{ 7*7 }}")
    expect(tab.locator("#outcomes")).to_contain_text("=1+1 </script>")
    assert tab.locator("img, .chart a").count() == 0
    assert "\u202e" not in tab.locator("main").inner_text()
    assert tab.evaluate("document.documentElement.scrollWidth") == 380


def test_the_page_speaks_korean_and_prints_within_the_paper(opened, full):
    tab = opened(*full, lang="ko")
    assert_shows(tab.locator("main"), "판정 이유", "유효 기한 2026-06-30", "미측정", "1번 호출 보기", "Register A-17.")
    expect(tab.locator("#rates")).to_contain_text("기준 75%")
    tab.set_viewport_size({"width": 688, "height": 1000})
    tab.emulate_media(media="print")
    tab.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert tab.evaluate("document.documentElement.scrollWidth") == 688
    expect(tab.locator("#filters")).to_be_hidden()


def test_results_without_single_trials_still_have_their_charts(opened, full):
    tab = opened(full[0], [])
    assert tab.locator(".chart .plot-container").count() == 4
    expect(tab.locator("#trials")).to_contain_text("no single trials")


def numbered(card, count):
    for n in range(count):
        trial = card.trial.model_copy(update={"task_id": f"task {n}", "answer": f"answer-{n}."})
        yield card.model_copy(update={"trial": trial, "input": f"input-{n}."})


def test_a_large_run_is_shown_a_page_at_a_time(opened, full, tmp_path):
    scorecard, cards = full
    tab = opened(scorecard, numbered(cards[0], 5000))
    assert "answer-4999." in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert tab.locator("*").count() < 3000
    tab.locator("#list-pager").get_by_label("Next").click()
    expect(tab.locator("#list-pager")).to_contain_text("16 to 30 of 5,000")
    tab.fill("#search", "input-4999.")
    expect(tab.locator("#card h3")).to_contain_text("task 4999")

    tab.locator("#grid-pager").get_by_label("Next").click()
    first = tab.locator("#grid .xtick").first.text_content()
    tab.locator("#grid .point").first.hover(force=True)
    expect(tab.locator("#grid .hovertext")).to_contain_text(first)
    tab.locator("#grid .point").first.click(force=True)
    expect(tab.locator("#card h3")).to_contain_text(f"{first} ·")
    assert first != "task 0"


def test_trials_past_the_limit_are_announced_and_incidents_are_kept(tmp_path, full, monkeypatch):
    monkeypatch.setattr(trial_data, "MOST_TRIALS", 3)
    scorecard, cards = full
    write_report(tmp_path / "report.html", scorecard, reversed(cards))
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "no room for 4 further trials" in text
    assert "written twice" in text


def test_the_installed_plotly_still_has_the_wrappers_that_are_made_quicker():
    assert b'"use strict";var Plotly=(function () {' in plotly_script()


@pytest.mark.parametrize(("now", "status"), [("06-30T23:59", "Decision in force"), ("07-01T00:01", "Decision expired")])
def test_a_decision_expires_by_the_readers_clock(opened, page, full, now, status):  # noqa: F811
    scorecard = full[0].model_copy(deep=True)
    scorecard.run.decisions[0].status = "valid"
    page.clock.set_fixed_time(f"2026-{now}Z")
    tab = opened(scorecard, [])
    expect(tab.locator(".decision")).to_contain_text(status)
    expect(tab.locator(".decision time").last).to_have_text("2026-06-30")
    assert_shows(tab.locator("nav"), "as of 20")
