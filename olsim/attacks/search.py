"""Looks for the sequence with the most regret, and for those nearest to each stated bound."""

import itertools
import math
from collections.abc import Iterable

import numpy as np

from olsim.attacks.arena import Arena
from olsim.attacks.changes import changed
from olsim.attacks.rollouts import Rollouts, Score, Trial
from olsim.attacks.starts import starts
from olsim.attacks.tapes import Plan
from olsim.core.copies import identity, stream

_STARTS_CLIMBED = 3
_MOST_BOUNDS_CLIMBED = 8


class Search:
    """`most` has the most regret so far, and `nearest` the nearest approach to each bound."""

    def __init__(self, arena: Arena, rollouts: Rollouts) -> None:
        self.arena, self.rollouts = arena, rollouts
        self.budget = arena.options.budget or _default_budget(arena, rollouts)
        learner = identity(rollouts.spec.learner.plugin)
        self.rng = stream(arena.sweep_point.seed, 1, f"attack on {learner}")
        self.leaders: list[Trial] = []
        self.nearest: dict[str, Trial] = {}

    @property
    def most(self) -> Trial:
        return self.leaders[0]

    def run(self, known: Iterable[np.ndarray] = ()) -> Trial:
        """The sequence with the most regret, unless only another one breaks a guarantee."""
        given = ((rows, Plan()) for rows in known)
        for rows, plan in itertools.chain(given, starts(self.arena, self.rng)):
            self._try(rows, plan)
            if self.rollouts.count >= 0.6 * self.budget:
                break
        names = list(self.nearest)[:_MOST_BOUNDS_CLIMBED]
        left = self.budget - self.rollouts.count
        for_regret = 0.6 * left if names else left
        for leader in list(self.leaders):
            self._climb(leader, _regret, 0.15 * for_regret)
        self._climb(self.most, _regret, 0.55 * for_regret)
        for position, name in enumerate(names):
            share = (self.budget - self.rollouts.count) / (len(names) - position)
            self._climb(self.nearest[name], _nearness(name), share)
        breaking = [(name, trial) for name, trial in self.nearest.items() if name in trial.violated]
        if self.most.violated or not breaking:
            return self.most
        return max(breaking, key=lambda found: found[1].shares[found[0]])[1]

    def _try(self, rows: np.ndarray, plan: Plan) -> Trial:
        trial = self.rollouts.play(rows, plan)
        if not any(_same(trial.regret, leader.regret) for leader in self.leaders):
            self.leaders = sorted([*self.leaders, trial], key=_regret, reverse=True)
            del self.leaders[_STARTS_CLIMBED:]
        for name in trial.shares:
            score = _nearness(name)
            if name not in self.nearest or score(trial) > score(self.nearest[name]):
                self.nearest[name] = trial
        return trial

    def _climb(self, current: Trial, score: Score, rollouts: float) -> None:
        """Keeps every change that is no worse, so that it can cross a plateau."""
        stop = min(self.rollouts.count + rollouts, self.budget)
        while self.rollouts.count < stop:
            trial = self._try(*changed(current.rows, self.arena.moves, self.rng))
            if score(trial) >= score(current) or _same(score(trial), score(current)):
                current = trial


def _same(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-12)


def _regret(trial: Trial) -> float:
    return trial.regret


def _nearness(name: str) -> Score:
    def score(trial: Trial) -> float:
        # The last round counts a little too, as a bound may be tight in round 1 whatever is played.
        worst, last = trial.shares.get(name, (-math.inf, 0.0))
        return worst + 0.01 * last + 10.0 * (name in trial.violated)

    return score


def _default_budget(arena: Arena, rollouts: Rollouts) -> int:
    """A few seconds' worth, from the sizes alone, so that every machine finds the same."""
    numbers = arena.rounds * getattr(arena.game, "hypotheses", len(arena.moves.rest))
    budget = min(20_000, 10**8 // numbers, 10**7 // arena.rounds)
    if not rollouts.fast:
        budget = min(budget, 2_000, 200_000 // arena.rounds)
    if arena.game.kind == "convex":  # Here most of a rollout is the finding of its comparator.
        linear = arena.game.loss.targets == "none" and not arena.game.loss.takes_relatives
        budget = min(budget, 4_000 if linear else 1_000, 10**6 // numbers)
    return max(budget, 100)
