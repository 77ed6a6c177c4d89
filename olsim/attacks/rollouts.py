"""Plays one sequence after another against a learner, and scores each."""

import dataclasses
import math
import statistics

import numpy as np

from olsim.attacks.problem import AttackProblem, MatchFails, Options, has_drawn, script_of
from olsim.attacks.scores import Rollout, Scorer
from olsim.core.hooks.moves import LabelledPoints
from olsim.core.hooks.scripted import GreedyRounds, ScriptedAdversary
from olsim.engine.compiling import is_worth_compiling
from olsim.engine.factory import MatchFactory
from olsim.engine.match import Events, Match, is_declined
from olsim.engine.runner import Runner
from olsim.scenario import MatchSpec

# Rollouts use coins that no match of the run will, so the sequence cannot be fitted to them.
_OWN_REPEAT = 10**8
_COIN_SEQUENCES = 8
_SHORT = 1000  # rounds: fewer are quicker in Python than packed anew


class Rollouts:
    """Plays sequences. A learner that draws random numbers takes several rollouts for each.

    `count` is the number played, and `declined` counts those that the learner stopped as outside
    its assumptions. They score least. It is `fast` if one compiled match plays them all.
    """

    def __init__(self, problem: AttackProblem, events: Events) -> None:
        self.spec = spec = problem.scripted(
            np.resize(problem.moves.extremes, (problem.rounds, len(problem.moves.names)))
        )
        self.count = self.declined = 0
        # Whether labels must be realisable is the user's choice, so none may be declined.
        self._may_decline = not isinstance(problem.moves, LabelledPoints)
        self.compiled = _compiles(spec, problem.options)
        # An ordinary match gives the notices, and shows what compiles and who draws.
        match = Match(spec, _OWN_REPEAT, compiled=self.compiled, events=events)
        match.thorough = False
        if match.play().record["error"] and not (match.declined and self._may_decline):
            raise MatchFails(script_of(match.factory))
        # With labels, the game's coins decide only the count of mistakes.
        draws = has_drawn(match.factory, game=not isinstance(problem.moves, LabelledPoints))
        repeats = range(_OWN_REPEAT, _OWN_REPEAT + (_COIN_SEQUENCES if draws else 1))
        self.runners = [_runner(spec, repeat, match.runner.compiled) for repeat in repeats]
        self.fast = not match.declined and all(runner.keep_start() for runner in self.runners)
        if not self.fast:
            long = match.runner.mode != "python" and problem.rounds > _SHORT
            self.runners = [_runner(spec, repeat, long) for repeat in repeats]
        self._scorers = {runner: Scorer(runner) for runner in self.runners}

    def play(self, rows: np.ndarray, greedy: GreedyRounds) -> Rollout:
        first = self._play(self.runners[0], rows, greedy)
        if len(self.runners) == 1:
            return first
        played = [first, *(self._play(r, first.rows, GreedyRounds()) for r in self.runners[1:])]
        shares = {
            name: tuple(np.mean([one.shares.get(name, (0, 0)) for one in played], axis=0))
            for name in first.shares
        }
        violated = frozenset.intersection(*(one.violated for one in played))
        return Rollout(first.rows, statistics.fmean(one.regret for one in played), shares, violated)

    def _play(self, runner: Runner, rows: np.ndarray, greedy: GreedyRounds) -> Rollout:
        self.count += 1
        over, greedy_rounds = False, np.array(tuple(greedy))
        try:
            # The runner copies the first of these if it has to start the match again.
            for adversary in (self.spec.adversary.plugin, runner.rewind().adversary):
                assert isinstance(adversary, ScriptedAdversary)
                adversary.script[:], adversary.greedy_rounds[:] = rows, greedy_rounds
            while not (over := runner.played == runner.rounds):
                runner.advance(runner.rounds)
            return self._scorers[runner].score()
        except (Exception, SystemExit) as error:
            rows = script_of(runner.factory).copy()
            if over or not (self._may_decline and is_declined(error)):
                raise MatchFails(rows) from None
            self.declined += 1
            return Rollout(rows, -math.inf, {}, frozenset())


def _compiles(spec: MatchSpec, options: Options) -> bool:
    """The default budget is always worth compiling for."""
    if options.compiled is not None or options.budget is None:
        return options.compiled is not False
    point = dataclasses.replace(spec.sweep_point, repeats=options.budget)
    return is_worth_compiling([dataclasses.replace(spec, sweep_point=point)])


def _runner(spec: MatchSpec, repeat: int, compiled: bool) -> Runner:
    return Runner(MatchFactory(spec, repeat), compiled=compiled, announce=lambda: None)
