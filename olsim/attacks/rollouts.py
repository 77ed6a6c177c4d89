"""Plays one sequence after another against a learner, and scores each."""

import contextlib
import math
import statistics
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from olsim.attacks.arena import Arena
from olsim.attacks.tapes import Plan
from olsim.compiler.refusals import CannotCompile
from olsim.compiler.runtime.loop import Loop
from olsim.compiler.runtime.snapshot import Snapshot
from olsim.core.copies import fresh, plugins_within
from olsim.core.plugin import Plugin
from olsim.engine.factory import MatchFactory
from olsim.engine.match import Events, Match
from olsim.engine.outcome import outcome_of
from olsim.engine.verdicts import guarantees_of, read
from olsim.littlestone.search import TreeSearch

# Rollouts use coins that no match of the run will, so the sequence cannot be fitted to them.
_OWN_REPEAT = 10**8
_COIN_SEQUENCES = 8
_SHORT = 1000  # rounds: fewer are quicker in Python than packed anew


class Trial(NamedTuple):
    """`shares` says, for each guarantee, how much of its bound was used at worst and at the end."""

    rows: np.ndarray
    regret: float
    shares: dict[str, tuple[float, float]]
    violated: frozenset[str]


class LearnerFails(Exception):
    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows


class Rollouts:
    """`count` is the number played. A learner that draws random numbers takes several a trial.

    `declined` counts those that the learner stopped as outside its assumptions. They score least.
    """

    def __init__(self, arena: Arena, events: Events) -> None:
        self.spec, self.count, self.declined = arena.taped(), 0, 0
        self.compiled = arena.options.compiled
        self._rewinders: list[_Rewinder] = []
        self._repeats = [_OWN_REPEAT]
        rows = np.resize(arena.moves.corners, self.spec.adversary.plugin.moves.shape)
        match, _ = self._by_engine(rows, Plan(), _OWN_REPEAT, events, self.compiled)
        self.compiled, self.declined = match.runner.compiled, 0
        unused = fresh(self.spec.learner.plugin, seed=arena.sweep_point.seed, repeat=_OWN_REPEAT)
        parts = zip(*map(plugins_within, (unused, match.factory.players["learner"])), strict=False)
        if any(a.rng.bit_generator.state != b.rng.bit_generator.state for a, b in parts):
            self._repeats = [_OWN_REPEAT + i for i in range(_COIN_SEQUENCES)]
        if self.compiled and not match.factory.pauses and not match.declined:
            with contextlib.suppress(CannotCompile):
                self._rewinders = [_Rewinder(MatchFactory(self.spec, r)) for r in self._repeats]

    @property
    def fast(self) -> bool:
        return bool(self._rewinders)

    def play(self, rows: np.ndarray, plan: Plan) -> Trial:
        trials = []
        for index in range(len(self._repeats)):
            trials.append(self._play(rows, plan, index))
            rows, plan = trials[0].rows, Plan()
        if len(trials) == 1:
            return trials[0]
        shares = {
            name: tuple(np.mean([trial.shares.get(name, (0, 0)) for trial in trials], axis=0))
            for name in trials[0].shares
        }
        violated = frozenset.intersection(*(trial.violated for trial in trials))
        return Trial(rows, statistics.fmean(t.regret for t in trials), shares, violated)

    def _play(self, rows: np.ndarray, plan: Plan, index: int) -> Trial:
        self.count += 1
        if self._rewinders:
            try:
                return _scored(self._rewinders[index].play(rows, plan))
            except CannotCompile:
                self._rewinders = []
            except (Exception, SystemExit):
                pass  # The engine either names the fault, or plays that round in Python.
        compiled = self.compiled and len(rows) > _SHORT
        return self._by_engine(rows, plan, self._repeats[index], Events(), compiled)[1]

    def _by_engine(
        self, rows: np.ndarray, plan: Plan, repeat: int, events: Events, compiled: bool
    ) -> tuple[Match, Trial]:
        tape = self.spec.adversary.plugin
        tape.moves[:], tape.plan[:] = rows, plan
        match = Match(self.spec, repeat, compiled=compiled, events=events)
        match.thorough = False
        result = match.play()
        record, rows = result.record, match.factory.players["adversary"].moves
        # Whether labels must be realisable is the user's choice, so none may be declined.
        if match.declined and self.spec.game.kind != "classification":
            self.declined += 1
            return match, Trial(rows, -math.inf, {}, frozenset())
        if record["error"]:
            raise LearnerFails(rows)
        claims = [(c, result.bounds.get(("guarantees", c["id"]))) for c in record["guarantees"]]
        return match, _trial(rows, result.curves, claims)


class _Rewinder:
    """One compiled match, put back to its start for each sequence."""

    def __init__(self, factory: MatchFactory) -> None:
        self.loop = loop = factory.new_loop()
        self._loop = Loop(loop, Plugin, lambda: None)
        self._snapshot = Snapshot(self._loop, caches=(TreeSearch,))

    def play(self, rows: np.ndarray, plan: Plan) -> Any:
        """The referee, after the last round."""
        self._snapshot.restore()
        tape = self.loop.adversary
        tape.moves[:], tape.plan[:] = rows, plan
        self._loop.play(1, len(rows))
        self._loop.unpack()
        return self.loop


def _scored(loop: Any) -> Trial:
    outcome = outcome_of(loop)
    curves, totals = dict(outcome.curves), outcome.comparator.totals
    if totals is not None:
        curves["regret"] = curves["loss"] - totals
    stated = guarantees_of(loop.learner, outcome.facts)
    claims = []
    for guarantee in stated:  # The search needs far less than a whole verdict.
        reading = read(guarantee, outcome, loop.recorded_rounds, 1.0)
        if isinstance(reading, str):
            continue
        name, (quantity, bounds, excess) = str(guarantee.quantity), reading
        claim = {
            "id": str(guarantee.id),
            "quantity": name,
            "value": quantity.values[-1],
            "bound": bounds[-1],
            "verdict": "violated" if (excess > 0.0).any() else None,
            "in_expectation": guarantee.in_expectation,
        }
        every_round = guarantee.every_round or callable(guarantee.bound)
        claims.append((claim, bounds if every_round else None))
    return _trial(loop.adversary.moves.copy(), curves, claims)


def _trial(rows: np.ndarray, curves: dict[str, np.ndarray], claims: list[Any]) -> Trial:
    shares, violated = {}, set()
    for claim, bounds in claims:
        if claim["value"] is None:
            continue
        worst = last = float(_share(claim["value"], claim["bound"]))
        values = curves.get(claim["quantity"])
        # A bound against a named point has a curve of its own, which is not at hand.
        if bounds is not None and values is not None and math.isclose(values[-1], claim["value"]):
            worst = float(np.fmax.reduce(_share(values, bounds)))
        shares[claim["id"]] = worst, last
        if claim["verdict"] == "violated" and not claim["in_expectation"]:
            violated.add(claim["id"])
    regret = float(curves.get("regret", curves["loss"])[-1])
    return Trial(rows, regret, shares, frozenset(violated))


def _share(value: Any, bound: Any) -> Any:
    """value / bound for a positive bound, and above 1 exactly when the value exceeds any bound."""
    return 1.0 + (value - bound) / np.maximum(np.abs(bound), 1e-9)


Score = Callable[[Trial], float]
