"""How often the review sample's bound holds, by seeded simulation.

python bench/sample_coverage.py
"""

import random
from itertools import takewhile
from math import comb

from scorecard.gate.statistics import most_wrong

DRAWS = 20_000
SIZES = ((20, 5), (20, 10), (50, 10), (100, 20), (200, 40), (500, 50), (2000, 40), (2000, 200))
SHARES = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def coverage(passed: int, sampled: int, wrong: int, chance: random.Random) -> float:
    found = [sum(at < wrong for at in chance.sample(range(passed), sampled)) for _ in range(DRAWS)]
    holds = {rejected: wrong <= most_wrong(passed, sampled, rejected) for rejected in set(found)}
    return sum(holds[rejected] for rejected in found) / DRAWS


def exact_coverage(passed: int, sampled: int, wrong: int) -> float:
    broken = takewhile(lambda found: most_wrong(passed, sampled, found) < wrong, range(sampled + 1))
    return 1 - sum(comb(wrong, k) * comb(passed - wrong, sampled - k) for k in broken) / comb(passed, sampled)


def measure() -> list[str]:
    chance, lines = random.Random(0), []
    for passed, sampled in SIZES:
        wrongs = [max(1, round(share * passed)) for share in SHARES]
        worst = min(coverage(passed, sampled, wrong, chance) for wrong in wrongs)
        exact = min(exact_coverage(passed, sampled, wrong) for wrong in wrongs)
        lines.append(f"a sample of {sampled} from {passed:,}: at worst {worst:.1%} simulated, {exact:.2%} exactly")
    return lines


if __name__ == "__main__":
    print("\n".join(measure()))
