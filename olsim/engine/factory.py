"""Starts the players of a match, and seats them with a referee."""

import functools
import math
from typing import Any

import numpy as np

from olsim.core.copies import fresh, identity, stream
from olsim.games.referee import WIDEST_DECISION, Referee, Sitting
from olsim.scenario import MatchSpec


@functools.lru_cache(maxsize=64)
def spaced_rounds(rounds: int, most: int) -> np.ndarray:
    """At most so many rounds, ending with the last, that suit linear and logarithmic axes alike."""
    if rounds <= most:
        marks = np.arange(1, rounds + 1)
    else:
        half = most // 2
        even = np.linspace(0, rounds, most - half + 1)[1:]
        marks = np.unique(
            np.concatenate([np.geomspace(1, rounds, half), even]).round().clip(1, rounds)
        )
    marks = marks.astype(np.int64)
    marks.flags.writeable = False
    return marks


class MatchFactory:
    """Each call of `new_loop` gives the same match again, from its start."""

    def __init__(self, spec: MatchSpec, repeat: int) -> None:
        self.spec, self.repeat = spec, repeat
        self.players: dict[str, Any] = {}
        self.pauses: list[int] = []

    def new_loop(self) -> Referee:
        spec, sweep_point, rounds = self.spec, self.spec.sweep_point, self.spec.game.rounds
        for role, entry in (("adversary", spec.adversary), ("learner", spec.learner)):
            self.players[role] = fresh(entry.plugin, seed=sweep_point.seed, repeat=self.repeat)
            self.players[role].start(spec.game)
        self.pauses = sorted({int(t) for t in self.players["learner"].pauses() if 0 < t < rounds})
        everything = sweep_point.record == "all"
        marks = spaced_rounds(rounds, rounds if everything else int(sweep_point.record))
        if self.pauses:
            marks = np.union1d(marks, self.pauses)
            marks.flags.writeable = False
        sitting = Sitting(
            game=spec.game,
            supply=spec.supply,
            marks=marks,
            widest_decision=math.inf if everything else WIDEST_DECISION if self.repeat == 1 else 0,
            coins=lambda: stream(
                sweep_point.seed, self.repeat, f"coins of {identity(spec.learner.plugin)}"
            ),
            **self.players,
        )
        return sweep_point.rules.referee(sitting)
