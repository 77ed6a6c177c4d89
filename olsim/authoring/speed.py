"""How fast a plugin plays: its rounds alone, without compiling or the comparator."""

from typing import Any

import numpy as np

from olsim.authoring.trial import Trial
from olsim.engine.match import Match

_ROUNDS, _SECONDS, _WARMING = 100_000, 0.05, 10


def measure(trial: Trial, *, compiled: bool) -> dict[str, Any] | None:
    """None if the long match fails."""
    chief = trial.chief_matches[0]
    # Once the word is found, the rounds of the guessing game are empty.
    guesses = chief.result.record["measures"].get("guesses")
    bout = trial.bout(chief.bout.table, trial.usual, int(guesses or _ROUNDS)) or chief.bout
    runner = Match(bout.spec, compiled=compiled).runner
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
        "match": bout.words,
    }
