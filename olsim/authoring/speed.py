"""How fast a plugin plays: its rounds alone, without compiling or the comparator."""

import numpy as np

from olsim.authoring.results import Speed
from olsim.authoring.suite import CheckSuite
from olsim.engine.match import Match

_ROUNDS, _SECONDS, _WARMING = 100_000, 0.05, 10


def measure(suite: CheckSuite, *, compiled: bool) -> Speed | None:
    """None if the match fails."""
    long = suite.long[0]
    # A game may end early, and then its empty rounds must not be timed.
    last = long.calls[-1].t if long.calls else long.runner.rounds
    length = last if last < long.runner.rounds else _ROUNDS
    case = suite.case(long.case.table, long.case.entrants, length) or long.case
    runner = Match(case.spec, compiled=compiled).runner
    try:
        with np.errstate(all="ignore"):
            runner.start()
            while runner.played < min(_WARMING, runner.rounds - 1):
                runner.advance(runner.played + 1)
            rounds, seconds = runner.played, runner.seconds
            while runner.played < runner.rounds and runner.seconds - seconds < _SECONDS:
                runner.advance(min(2 * runner.played + 1, runner.rounds))
    except Exception:  # The checks report faults. This only times.
        return None
    return {
        "rounds_per_second": (runner.played - rounds) / max(runner.seconds - seconds, 1e-9),
        "mode": runner.mode,
        "match": case.words,
    }
