"""The comparators' gaps on hard rows, against a barrier method in 150 digits.

Run it as `python benchmarks/gaps.py [SEEDS]`. Each seed takes about a minute.
"""

import itertools
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from high_precision import DOMAINS, LOSSES, SHAPES, least_total, problem, solved


def main(seeds: int) -> int:
    print(f"{'Rows':15}{'problems':>10}{'false gap':>11}{'gap under 1e-5':>16}{'best point':>12}")
    total = Counter[str]()
    for shape in SHAPES:
        counts = Counter[str]()
        for loss, domain, seed in itertools.product(LOSSES, DOMAINS, range(seeds)):
            if (loss, domain) == ("log-wealth", "space"):
                continue
            x, y, size = problem(loss, shape, seed)
            least = float(least_total(loss, domain, size, x, y))
            best, scale = solved(loss, domain, size, x, y), 1 + abs(least)
            counts["all"] += 1
            counts["false"] += best.loss - best.gap > least + 1e-12 * (scale + abs(best.loss))
            counts["narrow"] += best.gap <= 1e-5 * scale
            counts["best"] += best.loss <= least + 1e-5 * scale
        total.update(counts)
        show(shape, counts)
    show("all", total)
    return bool(total["false"])


def show(name: str, counts: Counter[str]) -> None:
    figures = f"{counts['all']:10}{counts['false']:11}{counts['narrow']:16}{counts['best']:12}"
    print(f"{name:15}{figures}", flush=True)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 2))
