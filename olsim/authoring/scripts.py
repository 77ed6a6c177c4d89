"""Opponents that follow a script, so that a plugin's transcript depends on the plugin alone.

A pattern is data, so all of a game's patterns share one compiled loop.
"""

import math
from typing import Any

import numpy as np

from olsim.core.players import Supply
from olsim.core.plugin import Plugin
from olsim.core.sparse import SparseRow
from olsim.errors import InputError
from olsim.games.classification.roles import (
    ClassificationAdversary,
    ClassificationGame,
    ClassificationLearner,
)
from olsim.games.convex.roles import ConvexAdversary, ConvexGame, ConvexLearner, Feedback
from olsim.games.experts.roles import ExpertsAdversary, ExpertsGame, ExpertsLearner
from olsim.games.guessing.candidates import Candidates
from olsim.games.guessing.roles import GuessingAdversary, GuessingGame, GuessingLearner

PATTERNS = ("random", "bits", "ties", "zeros", "one-sided", "alternating", "huge")
HUGE = 1e6
_PERIOD = 1024  # A longer match goes round its script again.


class Scripted(Plugin):
    pattern: str = "random"

    def script(self, rounds: int, width: int) -> np.ndarray:
        """A row of numbers in [0, 1] for each round."""
        table = self.rng.random((min(rounds, _PERIOD), width))
        if self.pattern == "bits":
            table[:] = table.round()
        elif self.pattern == "ties":
            table[:] = table[:, :1].round()
        elif self.pattern == "zeros":
            table[:] = 0.0
        elif self.pattern == "one-sided":
            table[:] = np.arange(width) < max(width - 1, 1)
        elif self.pattern == "alternating":
            table[:] = np.indices(table.shape).sum(axis=0) % 2
            table[0] /= 2  # so that the lead changes in every round
        return table

    def need_pattern_but(self, *unfit: str) -> None:
        if self.pattern in unfit:
            raise InputError(f"The pattern '{self.pattern}' adds nothing in this game.")


class Losses(Scripted, ExpertsAdversary):
    behaviour = "oblivious"

    def start(self, game: ExpertsGame) -> None:
        self.need_pattern_but("huge")
        losses = game.range[0] + game.loss_range * self.script(game.rounds, game.experts)
        self.losses = losses.clip(*game.range)

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        return self.losses[(t - 1) % len(self.losses)]


class Labels(Scripted, ClassificationAdversary):
    """One hypothesis gives every label, except in the pattern "alternating"."""

    behaviour = "oblivious"

    def start(self, game: ClassificationGame) -> None:
        self.need_pattern_but("huge")
        places = self.script(game.rounds, 1)[:, 0] * game.points
        self.points = np.minimum(places.astype(np.int64), game.points - 1)
        self.labels = game.table[self.rng.integers(game.hypotheses), self.points].astype(np.int64)
        if self.pattern == "alternating":
            self.labels[:] = np.arange(len(self.labels)) // 2 % 2

    def show(self, t: int) -> int:
        return self.points[(t - 1) % len(self.points)]

    def respond(self, t: int, p: float) -> int:
        return self.labels[(t - 1) % len(self.labels)]


class Vectors(Scripted, ConvexAdversary):
    """For a loss with no target."""

    behaviour = "oblivious"

    def sizes(self, game: ConvexGame) -> tuple[float, float]:
        """The scale of the features, and that of the targets."""
        if self.pattern != "huge":
            return 1.0, 1.0
        # Where slopes grow with the score and nothing bounds it, any fixed step diverges.
        bounded = game.domain.constraints() != {} or game.loss.max_slope(math.inf, 1.0) < math.inf
        return HUGE if bounded else 1.0, HUGE

    def supply(self, game: ConvexGame) -> Supply:
        features, targets = self.sizes(game)
        if game.loss.takes_relatives:
            features *= 1.5 * math.sqrt(game.dimension)
        elif self.pattern == "bits":
            features *= math.sqrt(game.dimension)
        return Supply(feature_norm=features, target_bound=targets)

    def start(self, game: ConvexGame) -> None:
        features, targets = self.sizes(game)
        script = self.script(game.rounds, game.dimension + 1)
        self.targets = targets * (2 * script[:, 0] - 1)
        if game.loss.targets == "binary":
            self.targets = np.where(self.targets >= 0, 1.0, -1.0)
        if game.loss.takes_relatives:
            self.rows = features * (0.5 + script[:, 1:])
        elif self.pattern == "bits":
            self.rows = script[:, 1:].copy()
            self.targets = np.where(self.rows[:, :2].any(axis=1), 1.0, -1.0)
        else:
            self.rows = features * (2 * script[:, 1:] - 1) / math.sqrt(game.dimension)
            self.rows[script[:, 1:] % 0.1 > 0.08] *= self.pattern != "random"  # some exact zeros
            self.rows *= self.pattern != "zeros"

    def row(self, t: int) -> Any:
        return self.rows[(t - 1) % len(self.rows)]

    def respond(self, t: int, w: np.ndarray) -> Any:
        return self.row(t)


class Examples(Vectors):
    """For a loss with a target."""

    def show(self, t: int) -> Any:
        return self.row(t)

    def respond(self, t: int, w: np.ndarray) -> Any:
        return self.targets[(t - 1) % len(self.targets)]


def sparse_row(x: np.ndarray) -> SparseRow:
    indices = np.flatnonzero(x).astype(np.int32)
    values = x[indices]
    indices.flags.writeable = values.flags.writeable = False
    return SparseRow(indices, values, len(x), 1.0)


class Marks(Scripted, GuessingAdversary):
    behaviour = "oblivious"

    def start(self, game: GuessingGame) -> None:
        self.need_pattern_but("huge", "ties")
        word = min(int(self.script(1, 1)[0, 0] * len(game.words)), len(game.words) - 1)
        self.secret = Candidates(game.letters[word : word + 1])

    def respond(self, t: int, guess: np.ndarray) -> int:
        return self.secret.replies(guess)[0]


class Weights(Scripted, ExpertsLearner):
    def start(self, game: ExpertsGame) -> None:
        self.need_pattern_but("huge", "zeros")
        weights = self.script(game.rounds, game.experts)
        weights[~weights.any(axis=1)] = 1.0
        self.weights, self.played = weights / weights.sum(axis=1, keepdims=True), 0

    def predict(self) -> np.ndarray:
        return self.weights[self.played % len(self.weights)]

    def update(self, losses: np.ndarray) -> None:
        self.played += 1


class Chances(Scripted, ClassificationLearner):
    def start(self, game: ClassificationGame) -> None:
        self.need_pattern_but("huge")
        self.chances, self.played = self.script(game.rounds, 1)[:, 0].copy(), 0
        if self.pattern == "ties":
            self.chances[:] = 0.5

    def predict(self, x: int) -> float:
        return self.chances[self.played % len(self.chances)]

    def update(self, x: int, y: int) -> None:
        self.played += 1


class Points(Scripted, ConvexLearner):
    def start(self, game: ConvexGame) -> None:
        scale = {"zeros": 0.0, "huge": HUGE}.get(self.pattern, 1.0)
        self.points, self.played = scale * (2 * self.script(game.rounds, game.dimension) - 1), 0
        for point in self.points:
            game.domain.project(point)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.points[self.played % len(self.points)]

    def update(self, x: np.ndarray, y: float, feedback: Feedback) -> None:
        self.played += 1


class Guesses(Scripted, GuessingLearner):
    def start(self, game: GuessingGame) -> None:
        self.need_pattern_but("huge")
        places = self.script(game.rounds, 1)[:, 0] * len(game.words)
        self.guesses, self.played = np.minimum(places.astype(np.int64), len(game.words) - 1), 0

    def predict(self) -> int:
        return self.guesses[self.played % len(self.guesses)]

    def update(self, guess: np.ndarray, reply: int) -> None:
        self.played += 1


def scripted(role: str, rules: Any, pattern: str) -> Scripted:
    """A player of this role for a game."""
    learner, adversary = {
        "experts": (Weights, Losses),
        "classification": (Chances, Labels),
        "convex": (Points, Examples),
        "guessing": (Guesses, Marks),
    }[rules.kind]
    if rules.kind == "convex" and rules.loss.targets == "none":
        adversary = Vectors
    return (learner if role == "learner" else adversary)(pattern=pattern)
