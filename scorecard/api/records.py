"""Looking into a stored run: its trials, its bundle and its audit."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from scorecard.api.signing import require_signer
from scorecard.core.errors import BadInput, suggestion
from scorecard.core.files import StrPath
from scorecard.core.records import OUTCOMES, Outcome, Trial, TrialCard
from scorecard.core.text import strings
from scorecard.matching.folding import fold
from scorecard.scoring.audit import Audit, audit_run
from scorecard.store.bundle import write_bundle
from scorecard.store.holdout import note_shown
from scorecard.store.opening import open_run
from scorecard.store.stored_run import StoredRun


def trials(
    run: StrPath | None = None,
    *,
    config: str | None = None,
    task_id: str | None = None,
    outcome: Outcome | None = None,
    search: str | None = None,
    filters: Mapping[str, str | None] | None = None,
    ledger: StrPath | None = None,
) -> list[Trial]:
    """The trials of a run or a bundle, in scheduled order. `filters` maps any other field to its value."""
    wanted = {"config": config, "task_id": task_id, "outcome": outcome, **(filters or {})}
    if unknown := next((field for field in wanted if field not in Trial.model_fields), None):
        raise BadInput(f'a trial has no field "{unknown}"; {suggestion(unknown, Trial.model_fields)}')
    return list(iter_trials(run, filters=wanted, search=search, ledger=ledger))


def iter_trials(
    run: StrPath | None = None,
    *,
    filters: Mapping[str, str | None] | None = None,
    search: str | None = None,
    ledger: StrPath | None = None,
) -> Iterator[Trial]:
    """As `trials`, one at a time."""
    wanted = {field: value for field, value in (filters or {}).items() if value is not None}
    with open_run(run, ledger) as stored:
        _check_filters(stored, wanted)
        note_shown(stored, "scorecard trials")
        for card in stored.cards():
            matches = all(value in strings(getattr(card.trial, field)) for field, value in wanted.items())
            if matches and (not search or fold(search) in _searchable(card)):
                yield card.trial


def _check_filters(run: StoredRun, wanted: Mapping[str, str]) -> None:
    """A mistyped filter would show no rows, which looks like good news."""
    tasks = run.taskset.tasks
    known: dict[str, list[str]] = {
        "outcome": list(OUTCOMES),
        "config": list(run.seal.configs),
        "task_id": [task.id for task in tasks],
        "kind": [task.kind for task in tasks],
        "tags": [tag for task in tasks for tag in task.tags],
    }
    for field, value in wanted.items():
        if field in known and value not in known[field]:
            raise BadInput(
                f'run "{run.name}" has no {field} "{value}"; {suggestion(value, dict.fromkeys(known[field]))}'
            )


def _searchable(card: TrialCard) -> str:
    shown = card.model_dump(mode="json", exclude={"attempts": {"__all__": {"evidence": {"before"}}}})
    return fold("\n".join(strings(shown)))


def trial_card(trial_id: str, run: StrPath | None = None, *, ledger: StrPath | None = None) -> TrialCard:
    """Without a run, it is the one that the id names, or for a bare number the latest."""
    with open_run(run or trial_id.strip().rpartition("-")[0] or None, ledger) as stored:
        if (position := stored.position(trial_id)) is None:
            first, last = stored.trial_id(1), stored.trial_id(len(stored.schedule.order))
            raise BadInput(f'run "{stored.name}" has no trial "{trial_id}"; its trials are {first} to {last}')
        note_shown(stored, "scorecard trials")
        return next(stored.cards(range(position, position + 1)))


def export(
    run: StrPath | None = None, output: StrPath | None = None, *, ledger: StrPath | None = None
) -> tuple[Path, str]:
    """Write the run's bundle, and give its path and digest."""
    with open_run(run, ledger) as stored:
        path = Path(output or f"{stored.name}.bundle")
        if stored.ledger and path.resolve() in map(Path.resolve, stored.ledger.database.files):
            raise BadInput(f"{path} is the ledger itself; choose another place for the bundle")
        note_shown(stored, "a bundle")
        write_bundle(stored.chain, path)
        return path, stored.chain.head


def audit(
    run: StrPath | None = None,
    *,
    digest: str | None = None,
    public_key: StrPath | None = None,
    ledger: StrPath | None = None,
) -> Audit:
    """Verify the chain of a run or bundle, and derive every outcome again from the evidence.

    `digest` is one that was kept elsewhere: the chain must hold an entry with that hash. `public_key` is the
    file of a key that must have signed the evidence as it stands.
    """
    with open_run(run, ledger) as stored:
        result = audit_run(stored, digest)
    if public_key:
        require_signer(result, public_key)
    return result
