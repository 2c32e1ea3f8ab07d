"""How often the `grounded` check catches an invented figure, and how often it blocks an honest answer."""

import json
import sys
from pathlib import Path

from scorecard.matching.grounding import ungrounded
from scorecard.matching.markup import plain

SETS = Path(__file__).parent.parent / "tests" / "data" / "grounding"


def main(names: list[str]) -> None:
    for name in names or sorted(path.stem for path in SETS.glob("*.jsonl")):
        cases = [json.loads(line) for line in (SETS / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()]
        for label, verb in (("invented", "caught"), ("honest", "blocked")):
            own = [case for case in cases if case["label"] == label]
            flagged = [case for case in own if ungrounded(plain(case["answer"]), [case["input"], *case["replies"]])]
            wrong = [case["id"] for case in own if (case in flagged) != (label == "invented")]
            print(f"{name}: {len(flagged)} of {len(own)} {label} answers {verb}; wrong: {', '.join(wrong) or 'none'}")


if __name__ == "__main__":
    main(sys.argv[1:])
