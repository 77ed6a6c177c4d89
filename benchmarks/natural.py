"""How many learners written as research code compile unedited, and how much faster they then run.

Times are those of the CPU, in the rounds alone.
"""

import time
import unittest.mock
import warnings

import fresh_learners
import numpy as np

import olsim

WIDTH, PYTHON_ROUNDS, COMPILED_ROUNDS = 10, 400, 5_000
_RNG = np.random.default_rng(0)
_X = _RNG.normal(size=(COMPILED_ROUNDS, WIDTH)) / np.sqrt(WIDTH)
_LOSSES = _RNG.random((COMPILED_ROUNDS, WIDTH))
OPPONENTS = {
    "experts": ("experts", {"kind": "replay", "file": _LOSSES}),
    "convex": (
        {"kind": "convex", "loss": "squared", "comparator": "none"},
        {"kind": "replay", "file": (_X, np.sin(_X.sum(axis=1)))},
    ),
    "classification": (
        {"kind": "classification", "class": {"kind": "thresholds", "points": 20}},
        "contrarian",
    ),
}


def played(cls, rounds, compiled):
    game, adversary = OPPONENTS[cls.plays]
    players = {"learners": [cls], "adversaries": [adversary]}
    return olsim.play(game=game, rounds=rounds, compiled=compiled, **players).matches.iloc[0]


def seconds_a_round(cls, rounds, compiled):
    """The engine's own timing of the rounds, with the CPU's clock in place of the wall's."""
    with unittest.mock.patch("olsim.engine.runner.time", perf_counter=time.process_time):
        return played(cls, rounds, compiled)["play_seconds"] / rounds


def main() -> None:
    warnings.simplefilter("ignore")  # the notices of what does not compile
    learners = [cls for cls in vars(fresh_learners).values() if hasattr(cls, "plays")]
    print(f"{'learner':<28}{'mode':<10}{'Python µs':>10}{'olsim µs':>10}{'speed-up':>10}")
    ratios = []
    for cls in learners:
        fast, plain = (played(cls, 100, compiled) for compiled in ("always", False))
        assert np.isclose(fast["loss"], plain["loss"], rtol=1e-6), (fast["error"], plain["error"])
        compiles = fast["mode"] == "compiled"
        ours = seconds_a_round(cls, COMPILED_ROUNDS if compiles else PYTHON_ROUNDS, "always")
        theirs = seconds_a_round(cls, PYTHON_ROUNDS, False)
        ratios += [theirs / ours] * compiles
        times = f"{theirs * 1e6:>10.1f}{ours * 1e6:>10.2f}{theirs / ours:>10.1f}"
        print(f"{cls.__name__:<28}{fast['mode']:<10}{times}", flush=True)
    least, median, most = np.quantile(ratios, [0, 0.5, 1])
    print(f"{len(ratios)} of {len(learners)} compile. Their speed-ups over Python:")
    print(f"least {least:.1f}, median {median:.1f}, most {most:.1f}")


if __name__ == "__main__":
    main()
