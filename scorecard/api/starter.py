"""The starter workspace, and the demo that runs it."""

from pathlib import Path

from scorecard.core.errors import BadInput
from scorecard.core.files import write_bytes
from scorecard.gate.scorecard import Scorecard

PACKAGE = Path(__file__).parent.parent
# A wheel carries a copy. A checkout is itself the workspace.
STARTER = PACKAGE / "starter" if (PACKAGE / "starter").is_dir() else PACKAGE.parent
PARTS = ("tasksets/meeting-ops", "contracts", "state_checks", "agents")
DEMO_SECONDS = 1.5


def init(folder: Path) -> tuple[list[Path], list[Path]]:
    """Write the starter workspace, and give the files that were written and those that were there and are kept."""
    from scorecard.api.schemas import schemas

    if folder.exists() and not folder.is_dir():
        raise BadInput(f"{folder} is a file; name a folder for the workspace")
    found = (path for part in PARTS for path in sorted((STARTER / part).rglob("*")) if "__pycache__" not in path.parts)
    files = {folder / path.relative_to(STARTER): path.read_bytes() for path in found if path.is_file()}
    files |= {folder / "reports" / ".gitkeep": b""}
    generated = {folder / "schemas" / name: text.encode() for name, text in schemas().items()}
    kept = [path for path in files if path.exists()]
    written = {path: data for path, data in files.items() if path not in kept} | generated
    for path, data in written.items():
        write_bytes(path, data)
    return list(written), kept


def demo(ledger: str | Path | None = None, *, progress: bool = False) -> tuple[Scorecard, Path]:
    """Run the bundled example into the ledger, add its invented minutes, and give its scorecard and report."""
    from scorecard.api.judging import report
    from scorecard.api.reviewing import import_reviews
    from scorecard.api.running import run
    from scorecard.store.entries import DemoMark, event_entry
    from scorecard.store.ledger import open_ledger
    from scorecard.store.opening import open_to_append

    with open_ledger(ledger) as store:
        taken = {chain.name for chain in store.runs()}
    name = next(
        name for number in range(1, len(taken) + 2) if (name := f"demo-{number}".removesuffix("-1")) not in taken
    )
    run(
        STARTER / "tasksets/meeting-ops",
        agents=STARTER / "agents/stand-ins.yaml",
        contract=STARTER / "contracts/limited-pilot.yaml",
        name=name,
        seed=1,
        jobs=8,
        time_limit=DEMO_SECONDS,
        ledger=ledger,
        progress=progress,
    )
    with open_to_append(name, ledger) as stored:
        stored.chain.append(event_entry("demo", DemoMark()))
    import_reviews(name, STARTER / "agents/stand-ins/reviews.csv", ledger=ledger)
    page = Path("reports", f"{name}.html")
    return report(name, outputs=[page], ledger=ledger), page
