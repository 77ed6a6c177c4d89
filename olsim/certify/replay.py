"""Plays a match again, with a recorder around its learner."""

import copy
import dataclasses
from typing import Any

import numpy as np

from olsim.certify.samples import width_of
from olsim.core.boundary import number, vector
from olsim.engine.factory import MatchFactory
from olsim.engine.rounds import RoundLoop
from olsim.engine.runner import Runner
from olsim.games.classification.adapters import ExpertsAsClassifier
from olsim.scenario import MatchSpec

_BUFFER_CELLS, _LONGEST_BUFFER = 2**21, 2**16


class _Recorder:
    """Keeps the last rounds' iterates, scores and targets in a ring. Compiled.

    A `blind` recorder takes each iterate before the learner is shown the round's features, so the
    iterate cannot depend on them.
    """

    def __init__(self, learner: Any, length: int, width: int, blind: bool) -> None:
        self.learner, self.blind, self.place = learner, blind, 0
        self.iterates = np.zeros((length, width))
        self.scores, self.targets = np.zeros(length), np.zeros(length)
        self.blank = np.zeros(width)
        self.blank.flags.writeable = False

    def close_round(self, score: float, y: float) -> None:
        self.scores[self.place] = score
        self.targets[self.place] = y
        self.place = (self.place + 1) % len(self.scores)

    def pause(self, t: int) -> None:
        self.learner.pause(t)


class _WeightsRecorder(_Recorder):
    def predict(self) -> np.ndarray:
        weights = vector(self.learner.predict(), "predict")
        self.iterates[self.place][:] = weights / weights.sum()
        return weights

    def update(self, losses: np.ndarray) -> Any:
        self.close_round(float(self.iterates[self.place] @ losses), 0.0)
        return self.learner.update(losses)


class _PointRecorder(_Recorder):
    def predict(self, x: Any) -> np.ndarray:
        w = vector(self.learner.predict(x), "predict")
        self.iterates[self.place][:] = w
        return w

    def update(self, x: Any, y: float, feedback: Any) -> Any:
        self.close_round(feedback.score, y)
        return self.learner.update(x, y, feedback)


class _BlindPointRecorder(_PointRecorder):
    def predict(self, x: Any) -> np.ndarray:
        w = vector(self.learner.predict(self.blank), "predict")
        self.iterates[self.place][:] = w
        return w


class _ChanceRecorder(_Recorder):
    """An iterate is the probability of label 1 at every point."""

    def predict(self, x: int) -> float:
        chances = self.iterates[self.place]
        if self.blind:
            for point in range(len(chances)):
                chances[point] = number(self.learner.predict(point), "predict")
        # The round's own point is asked last, as `update` may rely on that.
        chance = number(self.learner.predict(x), "predict")
        if not self.blind:
            chances[x] = chance
        return float(chances[x])

    def update(self, x: int, y: int) -> Any:
        self.close_round(self.iterates[self.place, x], 1.0 * y)
        return self.learner.update(x, y)


def weighs_hypotheses(spec: MatchSpec) -> bool:
    """Whether the learner's iterates are weights on a finite class or on experts."""
    return spec.game.kind == "experts" or isinstance(spec.learner.plugin, ExpertsAsClassifier)


def quiet(spec: MatchSpec) -> MatchSpec:
    """The same matches, keeping nothing for a comparator or a long curve."""
    rules: Any = copy.copy(spec.sweep_point.rules)
    rules.comparator_ = "none"
    rules.outline()
    sweep_point = dataclasses.replace(spec.sweep_point, rules=rules, record=1000)
    return dataclasses.replace(spec, sweep_point=sweep_point)


class Replay(MatchFactory):
    """The recorder goes on once the players are started, so their streams are those of the run."""

    def __init__(self, spec: MatchSpec, repeat: int, *, blind: bool, compiled: bool) -> None:
        super().__init__(quiet(spec), repeat)
        game, self.blind = spec.game, blind
        self.on_class = game.kind == "classification" and weighs_hypotheses(spec)
        self.width = game.hypotheses if self.on_class else width_of(game)
        self.length = max(1, min(_BUFFER_CELLS // self.width, _LONGEST_BUFFER, game.rounds))
        self.runner = Runner(self, compiled=compiled, announce=lambda: None)
        self.runner.start()

    def new_loop(self) -> RoundLoop:
        loop = super().new_loop()
        holder: Any = loop.learner if self.on_class else loop
        kind: Any = _BlindPointRecorder if self.blind else _PointRecorder
        if weighs_hypotheses(self.spec):
            kind = _WeightsRecorder
        elif self.spec.game.kind == "classification":
            kind = _ChanceRecorder
        self.recorder = holder.learner = kind(holder.learner, self.length, self.width, self.blind)
        return loop

    def advance(self, last: int) -> None:
        while self.runner.played < last:
            self.runner.advance(min(last, self.runner.played + self.length))

    def next_iterate(self) -> np.ndarray | None:
        """What the learner would play after the last round, if it can say."""
        _ = self.runner.loop
        recorder = self.recorder
        if isinstance(recorder, _ChanceRecorder):
            return None
        try:
            recorder.predict(*[] if weighs_hypotheses(self.spec) else [recorder.blank])
        except Exception:  # A learner that knows its horizon owes no move beyond it.
            return None
        iterate = recorder.iterates[recorder.place].copy()
        valid = np.isfinite(iterate).all() and (
            iterate.min() >= 0 or not weighs_hypotheses(self.spec)
        )
        return iterate if valid else None
