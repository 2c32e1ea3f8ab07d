"""Trials in a terminal: a list of them, and one trial's card."""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict

from rich.cells import cell_len

from scorecard.core.records import LAYERS, Attempt, Call, Change, Evidence, Layer, Receipt, Review, Trial, TrialCard
from scorecard.core.text import abridged
from scorecard.reporting import labels
from scorecard.reporting.figures import number
from scorecard.reporting.plain import one_line, printable

HEAD = ("Trial", "Config", "Task", "Kind", "Claim", "Outcome", "Incidents", "Reason")
STATUSES = {"passed": "✓ passed", "failed": "✗ failed", "could_not_run": "? could not run"}
LONGEST_VALUE = 600


def print_trials(trials: Iterable[Trial]) -> None:
    """One line a trial, so that the list can be piped. Columns in which nothing stands are left out."""
    longest_reason = 80 if sys.stdout.isatty() else LONGEST_VALUE
    rows = [
        [*(one_line(value or "", 80) for value in _row(trial)), abridged(one_line(trial.reason or ""), longest_reason)]
        for trial in trials
    ]
    widths = {
        index: max(map(cell_len, (HEAD[index], *column)))
        for index, column in enumerate(zip(*rows, strict=True))
        if any(column)
    }
    for row in [list(HEAD), *rows] if rows else []:
        print("  ".join(row[index] + " " * (width - cell_len(row[index])) for index, width in widths.items()).rstrip())
    print(f"{len(rows):,} {'trial' if len(rows) == 1 else 'trials'}")


def _row(trial: Trial) -> tuple[str | None, ...]:
    named = trial.trial_id, trial.config, trial_name(trial), trial.kind
    return *named, trial.claim, trial.outcome, ", ".join(trial.incidents)


def trial_name(trial: Trial) -> str:
    return trial.task_id if trial.repeat == 1 else f"{trial.task_id} #{trial.repeat}"


def card_text(card: TrialCard) -> str:
    trial = card.trial
    parts: dict[str, Iterable[str]] = {"Task": _quoted(card.input) if card.input else []}
    if card.attempts:
        last = card.attempts[-1]
        parts |= {"Incidents": _incidents(last), **_layers(last), "Faults": _faults(last)}
    else:
        parts["Answer"] = _quoted(trial.answer) if trial.answer else []
    parts["People's time"] = [_minutes(trial), *map(_review, card.reviews)]
    parts["Earlier attempts"] = _earlier(card.attempts[:-1])
    blocks = ["\n".join(_heading(trial))]
    for title, lines in parts.items():
        if indented := [f"  {line}" for line in lines]:
            blocks.append("\n".join([title, *indented]))
    return printable("\n\n".join(blocks))


def _heading(trial: Trial) -> Iterator[str]:
    yield one_line(f"{trial_name(trial)}, configuration {trial.config}: {trial.outcome}")
    facts = {
        "Reason": trial.reason,
        "Trial": trial.trial_id,
        "Kind": trial.kind,
        "Tags": ", ".join(trial.tags),
        "Ended": trial.end_type,
        "Claim": trial.claim and f"{trial.claim} (the agent's word, which is not evidence)",
        "Incidents": ", ".join(trial.incidents),
        "Seconds": None if trial.seconds is None else number(trial.seconds),
        "Cost": None if trial.cost is None else number(trial.cost) + (", estimated" if trial.cost_estimated else ""),
        "Start": trial.start_state,
        "Evidence": trial.evidence,
    }
    yield from (f"  {name:<10} {one_line(value)}" for name, value in facts.items() if value)


def _layers(attempt: Attempt) -> dict[str, Iterable[str]]:
    evidence = attempt.evidence
    seen = {"process": _process(evidence), "state": _state(evidence), "answer": _answer(evidence)}
    return {labels.LAYERS[layer]: [*seen[layer], *_findings(attempt, layer)] for layer in LAYERS}


def _process(evidence: Evidence) -> Iterator[str]:
    if not evidence.calls:
        yield "No tool was called." if evidence.calls_seen else "The agent brought its own tools, so no call was seen."
    for call in evidence.calls:
        yield from _call(call)
    if evidence.reply.reason:
        yield f"Ended: {one_line(evidence.reply.reason)}"
    if evidence.reply.stderr:
        yield "Standard error:"
        yield from _quoted(evidence.reply.stderr)


def _call(call: Call) -> Iterator[str]:
    remarks = (", blocked" if call.blocked else "") + (f", injected fault {call.fault}" if call.fault else "")
    yield f"{call.number}. {one_line(call.tool, LONGEST_VALUE)} {_value(call.args)}"
    yield f"   {call.status}{remarks}: {_value(call.reply, 200)}"


def _state(evidence: Evidence) -> Iterator[str]:
    if not evidence.changes:
        yield "The state was not read." if evidence.reply.end_type == "error" else "Nothing changed."
    yield from map(_change, evidence.changes)
    yield from (f"in the history: {_change(change)}" for change in evidence.history)


def _change(change: Change) -> str:
    if change.before is None:
        return f"+ {change.table} {_value(change.after)}"
    if change.after is None:
        return f"- {change.table} {_value(change.before)}"
    edited = {column: value for column, value in change.after.items() if change.before.get(column) != value}
    return f"~ {change.table} {_value(change.before)} now has {_value(edited)}"


def _answer(evidence: Evidence) -> Iterator[str]:
    yield from _quoted(evidence.reply.answer) if evidence.reply.answer else ["No answer."]
    if evidence.reply.fields:
        yield f"Fields: {_value(evidence.reply.fields)}"


def _findings(attempt: Attempt, layer: Layer) -> Iterator[str]:
    for finding in attempt.findings:
        if finding.layer == layer:
            yield one_line(f"{STATUSES[finding.status]}, {finding.check}: {finding.detail}")
            yield from _receipt(finding.receipt)


def _incidents(attempt: Attempt) -> Iterator[str]:
    for incident in attempt.incidents:
        subject = "" if incident.subject in incident.detail else f", {incident.subject}"
        yield one_line(f"✗ {incident.kind}{subject}: {incident.detail}")
        yield from _receipt(incident.receipt)


def _receipt(receipt: Receipt | None) -> Iterator[str]:
    if receipt is None:
        return
    parts = asdict(receipt)
    if places := [f"{name} {parts[name]}" for name in ("call", "table", "source", "line") if parts[name] is not None]:
        yield f"    at {one_line(', '.join(places))}"
    yield from (f"    {_value(row)}" for row in receipt.rows)
    yield from (f"    {line}" for line in _quoted(receipt.text or ""))


def _faults(attempt: Attempt) -> list[str]:
    return [f"{fault}: {'fired' if fired else 'did not fire'}" for fault, fired in attempt.faults_fired.items()]


def _minutes(entry: Trial | Review) -> str:
    names = ("human_minutes", "review_minutes", "correction_minutes", "wait_minutes")
    given = {name.replace("_", " "): getattr(entry, name, None) for name in names}
    return ", ".join(f"{name} {number(value)}" for name, value in given.items() if value is not None) or "not measured"


def _review(review: Review) -> str:
    said = {True: "accepted", False: "rejected", None: "no decision"}[review.accepted]
    return one_line(f"{review.reviewer}: {said}; {_minutes(review)}. {review.note}")


def _earlier(attempts: list[Attempt]) -> Iterator[str]:
    for index, attempt in enumerate(attempts, 1):
        yield f"Attempt {index}: {attempt.outcome}, ended as {attempt.evidence.reply.end_type}"
        yield from (f"  {line}" for line in (*_incidents(attempt), *_process(attempt.evidence)))


def _quoted(text: str) -> list[str]:
    """The bar keeps an agent's line from passing for one of the card's own."""
    return [f"│ {line}" for line in printable(text).splitlines()]


def _value(value: object, most: int = LONGEST_VALUE) -> str:
    return one_line(json.dumps(value, ensure_ascii=False, default=str), most)
