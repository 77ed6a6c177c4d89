"""A learner of one game as a learner of another, with its guarantees translated."""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from olsim.core.boundary import survey, vector
from olsim.core.domains import Domain
from olsim.core.games import ClassificationGame, ConvexGame, ExpertsGame
from olsim.core.guarantee import Guarantee
from olsim.core.learners import (
    ClassificationLearner,
    ConvexLearner,
    ExpertsLearner,
    Feedback,
    Learner,
)
from olsim.core.losses import Loss
from olsim.core.matches import ClassificationMatch, ConvexMatch, ExpertsMatch, Match
from olsim.core.plugin import kind_of
from olsim.errors import InputError
from olsim.games.fouls import InvalidMove, checked_total


class Reduction(Learner):
    """Stands between a game and `learner`, which plays `inner_game`."""

    learner: Any

    def pauses(self) -> Iterable[int]:
        return self.learner.pauses()

    def pause(self, t: int) -> None:
        self.learner.pause(t)

    def start_inner(self, game: Any) -> None:
        self.inner_game = game
        self.learner.start(game)

    def experts_match(self, match: Match, totals: np.ndarray, **changes: Any) -> ExpertsMatch:
        facts = {
            "game": self.inner_game,
            "rounds": match.rounds,
            "loss": match.loss,
            "updates": match.updates,
            "adaptive": match.adaptive,
            "switches": match.switches,
        }
        return ExpertsMatch(totals=totals, comparator_loss=float(totals.min()), **facts | changes)


class ExpertsAsClassifier(Reduction, ClassificationLearner):
    """Each hypothesis is an expert, and the probability of label 1 is the weight that gives it."""

    def start(self, game: ClassificationGame) -> None:
        self.columns = np.ascontiguousarray(game.table.T, np.int8)
        self.start_inner(ExpertsGame(rounds=game.rounds, experts=game.hypotheses))

    def predict(self, x: int) -> float:
        weights = vector(self.learner.predict(), "predict")
        checked_total(weights, self.columns.shape[1])
        # Summed apart, so that a unanimous vote gives exactly 0 or 1.
        for_one, for_zero = weights @ self.columns[x], weights @ (1.0 - self.columns[x])
        return for_one / (for_one + for_zero)

    def update(self, x: int, y: int) -> bool | None:
        return self.learner.update(vector(np.abs(self.columns[x] - 1.0 * y), "update"))

    def guarantees(self, match: ClassificationMatch) -> Iterable[Guarantee]:
        return self.learner.guarantees(self.experts_match(match, match.totals)) or ()


class ExpertsOnSimplex(Reduction, ConvexLearner):
    """Each corner of the simplex is an expert. Guarantees use the range of losses that occurred."""

    def start(self, game: ConvexGame) -> None:
        if not game.on_simplex:
            raise InputError(
                f"'{kind_of(self.learner)}' is an experts learner, which plays the convex game "
                'only on the simplex. Set domain = { kind = "simplex" }.'
            )
        self.loss = game.loss
        self.totals, self.losses = np.zeros(game.dimension), np.zeros(game.dimension)
        self.weights = np.zeros(game.dimension)
        self.paid, self.least, self.greatest = 0.0, math.inf, -math.inf
        self.start_inner(
            ExpertsGame(rounds=game.rounds, experts=game.dimension, range=self.range_in(game))
        )

    def range_in(self, game: ConvexGame) -> tuple[float, float]:
        raise NotImplementedError

    def predict(self, x: np.ndarray) -> np.ndarray:
        weights = vector(self.learner.predict(), "predict")
        total = checked_total(weights, len(self.weights))
        self.weights[:] = weights / total
        return self.weights

    def charge(self) -> bool | None:
        total, least, greatest = survey(self.losses)
        if not abs(total) < math.inf:
            raise InvalidMove("respond", "a move that gives an expert an infinite loss")
        self.least, self.greatest = min(self.least, least), max(self.greatest, greatest)
        self.totals += self.losses
        self.paid += float(self.weights @ self.losses)
        return self.learner.update(vector(self.losses, "update"))

    def guarantees(self, match: ConvexMatch) -> Iterator[Guarantee]:
        game = dataclasses.replace(self.inner_game, range=(self.least, self.greatest))
        inner = self.experts_match(match, self.totals, game=game, loss=self.paid)
        for guarantee in self.learner.guarantees(inner) or ():
            if guarantee.regret is not None:
                yield self.translated(guarantee)
            elif guarantee.not_applicable:
                yield guarantee

    def translated(self, guarantee: Guarantee) -> Guarantee:
        return guarantee


class ExpertsByGradient(ExpertsOnSimplex):
    """The experts' losses are the gradient, whose regret bounds that against every mixture."""

    def range_in(self, game: ConvexGame) -> tuple[float, float]:
        return -game.lipschitz, game.lipschitz

    def update(self, x: np.ndarray, y: float, feedback: Feedback) -> bool | None:
        self.losses[:] = feedback.slope * x
        return self.charge()

    def guarantees(self, match: ConvexMatch) -> Iterator[Guarantee]:
        # Unless the loss is linear, its gradient depends on the weights, even on a fixed file.
        linear = len(self.loss.pieces(np.zeros(1)) or ()) == 1
        return super().guarantees(match if linear else dataclasses.replace(match, adaptive=True))


class ExpertsByCorners(ExpertsOnSimplex):
    """Each expert pays its own loss, whose regret bounds only that against the experts."""

    def range_in(self, game: ConvexGame) -> tuple[float, float]:
        score, target = game.feature_norm, 0.0 if game.loss.targets == "none" else game.target_bound
        if not math.isfinite(score + target):
            return -math.inf, math.inf
        extremes = [game.loss.value(s, y) for s in (-score, score) for y in (-target, target)]
        return min(0.0, *extremes), max(extremes)

    def update(self, x: np.ndarray, y: float, feedback: Feedback) -> bool | None:
        for i in range(len(x)):
            self.losses[i] = self.loss.value(x[i], y)
        return self.charge()

    def translated(self, guarantee: Guarantee) -> Guarantee:
        if guarantee.against is None and not guarantee.switches:
            return dataclasses.replace(guarantee, against=int(self.totals.argmin()))
        if guarantee.against is None or isinstance(guarantee.against, int | np.integer):
            return guarantee
        return Guarantee(
            guarantee.id, not_applicable="it is against a mixture; use gradient = true"
        )


class ConvexAsExperts(Reduction, ExpertsLearner):
    """The weights are a point of the simplex, and the losses a linear loss."""

    loss: Loss
    domain: Domain

    def start(self, game: ExpertsGame) -> None:
        norm = math.sqrt(game.experts) * max(map(abs, game.range))
        inner = ConvexGame(
            rounds=game.rounds,
            dimension=game.experts,
            loss=self.loss,
            domain=self.domain,
            feature_norm=norm,
        )
        self.domain.start(inner)
        self.blank, self.weights = np.zeros(game.experts), np.zeros(game.experts)
        self.blank.flags.writeable = False
        self.largest_square = self.squares = 0.0
        self.start_inner(inner)

    def predict(self) -> np.ndarray:
        weights = vector(self.learner.predict(self.blank), "predict")
        checked_total(weights, len(self.weights))
        self.weights[:] = weights
        return self.weights

    def update(self, losses: np.ndarray) -> bool | None:
        paid, square = self.weights @ losses, losses @ losses
        self.squares += square
        self.largest_square = max(self.largest_square, square)
        return self.learner.update(losses, 0.0, Feedback(paid, paid, 1.0))

    def guarantees(self, match: ExpertsMatch) -> Iterable[Guarantee]:
        norm = math.sqrt(self.largest_square)
        inner = ConvexMatch(
            game=self.inner_game,
            rounds=match.rounds,
            loss=match.loss,
            updates=match.updates,
            adaptive=match.adaptive,
            comparator_loss=float(match.totals.min()),
            comparator=np.eye(1, match.experts, int(match.totals.argmin()))[0],
            feature_norm=norm,
            gradient_norm=norm,
            gradient_squares=self.squares,
        )
        return self.learner.guarantees(inner) or ()


class Densified(Reduction, ConvexLearner):
    """Spreads sparse rows out for a learner that needs arrays."""

    def __init__(self, started: Learner, game: ConvexGame) -> None:
        super().__init__(learner=started)
        self.buffer = np.zeros(game.dimension)

    def spread(self, x: Any) -> np.ndarray:
        self.buffer[:] = 0.0
        self.buffer += x
        return vector(self.buffer, "show")

    def predict(self, x: Any) -> np.ndarray:
        # A copy, as the learner may answer with the very buffer that `update` refills.
        return vector(self.learner.predict(self.spread(x)), "predict").copy()

    def update(self, x: Any, y: float, feedback: Feedback) -> bool | None:
        return self.learner.update(self.spread(x), y, feedback)

    def guarantees(self, match: ConvexMatch) -> Iterable[Guarantee]:
        return self.learner.guarantees(match)
