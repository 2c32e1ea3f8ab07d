"""How often the review sample's bound holds, by seeded simulation.

python bench/sample_coverage.py
"""

import random

from scorecard.gate.statistics import most_wrong

DRAWS = 20_000
SIZES = ((20, 5), (20, 10), (50, 10), (100, 20), (200, 40), (500, 50), (2000, 40), (2000, 200))
SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def coverage(passed: int, sampled: int, wrong: int, chance: random.Random) -> float:
    found = [sum(at < wrong for at in chance.sample(range(passed), sampled)) for _ in range(DRAWS)]
    holds = {rejected: wrong <= most_wrong(passed, sampled, rejected) for rejected in set(found)}
    return sum(holds[rejected] for rejected in found) / DRAWS


def measure() -> list[str]:
    chance, lines = random.Random(0), []
    for passed, sampled in SIZES:
        worst = min(coverage(passed, sampled, max(1, round(share * passed)), chance) for share in SHARES)
        lines.append(f"a sample of {sampled} from {passed:,}: the bound held at least {worst:.1%} of the time")
    return lines


if __name__ == "__main__":
    print("\n".join(measure()))
