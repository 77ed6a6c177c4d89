"""The two shapes of a round of the convex game."""

import math
import sys
from typing import Any

import numpy as np

from olsim.core.boundary import apart, number, products, row, vector
from olsim.core.learners import Feedback
from olsim.core.matches import ConvexMatch
from olsim.core.plugin import kind_of
from olsim.core.sparse import SparseRow
from olsim.errors import MatchError
from olsim.games.ahead import forecasts, next_weights
from olsim.games.fouls import InvalidMove, bad_vector, shown
from olsim.games.hindsight import Hindsight
from olsim.games.measures import measures_of, scores_for
from olsim.games.ranges import convex_range
from olsim.games.referee import Referee, Settlement, Sitting
from olsim.games.sleeping import Awake, renamed

_SLACK = 1.0 + 1e-9  # for rounding in a promised norm
MOST_NOTED = 50_000_000  # numbers in the recorded weights; beyond it, only predictions are recorded


class ConvexReferee(Referee):
    def __init__(self, sitting: Sitting, hindsight: Hindsight) -> None:
        game = sitting.game
        super().__init__(sitting, game.dimension)
        self.hindsight, self.keeper = hindsight, hindsight.keeper
        self.kept_scores = scores_for(hindsight)
        self.loss, self.domain, self.dimension = game.loss, game.domain, game.dimension
        self.labelled = game.loss.targets == "binary"
        self.norm_limit = game.feature_norm
        promised = game.feature_norm * _SLACK
        self.square_limit = min(promised * promised, sys.float_info.max)
        self.target_limit = min(game.target_bound * _SLACK, sys.float_info.max)
        self.largest_square = self.largest_gradient_square = self.gradient_squares = 0.0
        self.blank = np.zeros(game.dimension)
        self.blank.flags.writeable = False
        rows = self.decision_rows if self.decision_rows * game.dimension <= MOST_NOTED else 0
        self.noted_points = np.zeros((rows, game.dimension))
        self.noted_features = np.zeros((rows, game.dimension))
        self.noted_moves = np.zeros((2, len(self.marks)))

    @property
    def counts_mistakes(self) -> bool:  # type: ignore[override]
        return self.labelled

    def decide(self, x: Any) -> np.ndarray:
        w = vector(self.learner.predict(x), "predict")
        if len(w) != self.dimension or not self.domain.contains(w):
            raise self.bad_point(w)
        return w

    def scored(self, w: np.ndarray, x: Any, method: str) -> tuple[float, float]:
        score, square = products(w, x)
        if not square <= self.square_limit:
            raise bad_vector(method, x, self.dimension, self.norm_limit)
        if not abs(score) < math.inf:
            raise bad_vector("predict", w, self.dimension, math.inf)
        return score, square

    def charge(self, t: int, noted: bool, w: np.ndarray, x: Any, y: float, sums: Any) -> None:
        score, square = sums
        paid, slope = self.loss.value(score, y), self.loss.slope(score, y)
        if not abs(paid) + abs(slope) < math.inf:
            raise self.bad_score(x, score, paid)
        self.recent_loss += paid
        self.mistakes += self.labelled & ((score >= 0.0) != (y > 0.0))
        gradient_square = slope * slope * square
        self.gradient_squares += gradient_square
        if square > self.largest_square:
            self.largest_square = square
        if gradient_square > self.largest_gradient_square:
            self.largest_gradient_square = gradient_square
        self.keeper.keep(t, x, y)
        self.kept_scores.keep(t, score)
        if noted:
            self.note(w, x, y, score)
        self.count_update(self.learner.update(x, y, Feedback(float(paid), score, float(slope))))

    def note(self, w: np.ndarray, x: Any, y: float, score: float) -> None:
        if len(self.noted_points):
            self.noted_points[self.recorded][:] = w
            features = self.noted_features[self.recorded]
            features += x
        self.noted_moves[0, self.recorded] = score
        self.noted_moves[1, self.recorded] = y

    def close_stretch(self, row: int) -> None:
        self.keeper.close_stretch(row)

    def bad_point(self, w: np.ndarray) -> InvalidMove:
        if len(w) != self.dimension or not np.isfinite(w).all():
            return bad_vector("predict", w, self.dimension, math.inf)
        nearest = w.copy()
        self.domain.project(nearest)
        distance = np.linalg.norm(nearest - w)
        return InvalidMove("predict", f"a point {distance:.3g} outside the {kind_of(self.domain)}")

    def bad_score(self, x: Any, score: float, paid: float) -> MatchError:
        if self.loss.takes_relatives and (least := np.min(getattr(x, "values", x), initial=0)) < 0:
            return InvalidMove("respond", f"the price relative {shown(least)}, which is below 0")
        problem = f"a point whose score is {shown(score)}, where the loss is {shown(paid)}"
        if self.loss.takes_relatives and not self.sitting.game.on_simplex:
            problem += '. For a portfolio, give the game domain = { kind = "simplex" }'
        return InvalidMove("predict", problem)

    def tallies(self) -> dict[str, Any]:
        return super().tallies() | {"gradient_squares": self.gradient_squares}

    def settle(self) -> Settlement:
        hindsight = self.hindsight
        comparator, fixed = hindsight.benchmarks()
        features, targets = hindsight.rows or (None, None)
        facts = ConvexMatch(
            game=self.sitting.game,
            comparator_loss=fixed.loss,
            comparator=fixed.point,
            adaptive=self.adaptive,
            switches=comparator.switches,
            feature_norm=math.sqrt(self.largest_square),
            gradient_norm=math.sqrt(self.largest_gradient_square),
            features=features,
            targets=targets,
            sleeping=self.sitting.supply.sleeping,
            _margin=hindsight.margin,
            **self.tallies(),
        )
        decisions = {"prediction": self.noted_moves[0], "outcome": self.noted_moves[1]}
        if len(self.noted_points):
            decisions |= {"weights": self.noted_points, "features": self.noted_features}
        measures = {"error_rate": self.mistakes / self.round} if self.labelled else {}
        measures |= measures_of(hindsight, self.kept_scores, facts.loss, comparator)
        best_point = hindsight.comparison.kind == "best-fixed"
        blank: Any = self.blank
        if self.sitting.supply.sparse:
            blank = SparseRow(np.zeros(0, np.int32), np.zeros(0), self.dimension, 1.0)
        return Settlement(
            facts=facts,
            comparator=renamed(comparator) if self.sitting.supply.sleeping else comparator,
            fixed=fixed,
            totals_of=hindsight.totals_of,
            curves=self.curves(),
            loss_range=convex_range(self.sitting.game, best_point=best_point),
            decisions=decisions if self.keeps_decisions else {},
            measures=measures,
            details=next_weights(self.sitting, self.dimension, blank) | forecasts(self.sitting),
        )


class FeaturesFirst(ConvexReferee):
    """The adversary shows features, sees the point, and gives the target."""

    def play_round(self, t: int, noted: bool) -> None:
        x = row(self.adversary.show(t), "show")
        if x.size != self.dimension:
            raise bad_vector("show", x, self.dimension, self.norm_limit)
        self.complete(t, noted, self.decide(x), x)

    def complete(self, t: int, noted: bool, w: np.ndarray, x: Any) -> None:
        sums = self.scored(w, x, "show")
        y = number(self.adversary.respond(t, w), "respond")
        if not (abs(y) == 1.0 if self.labelled else abs(y) <= self.target_limit):
            raise self.bad_target(y)
        self.charge(t, noted, w, x, y, sums)

    def bad_target(self, y: float) -> InvalidMove:
        if self.labelled:
            return InvalidMove("respond", f"the label {shown(y)}, but labels are -1 and +1")
        promise = f", but promised at most {shown(self.sitting.game.target_bound)} in size"
        return InvalidMove("respond", f"the target {shown(y)}{promise if math.isfinite(y) else ''}")


class VectorLast(ConvexReferee):
    """The adversary sees the point, and answers with the vector that scores it."""

    def play_round(self, t: int, noted: bool) -> None:
        w = self.decide(self.blank)
        x = apart(row(self.adversary.respond(t, w), "respond"), w)
        if x.size != self.dimension:
            raise bad_vector("respond", x, self.dimension, self.norm_limit)
        self.charge(t, noted, w, x, 0.0, self.scored(w, x, "respond"))


class SleepingFirst(FeaturesFirst):
    """A feature of NaN is an expert with no forecast. The learner sees the others' mean there."""

    def __init__(self, sitting: Sitting, hindsight: Hindsight) -> None:
        super().__init__(sitting, hindsight)
        self.awake = Awake(self.dimension)

    def play_round(self, t: int, noted: bool) -> None:
        given = row(self.adversary.show(t), "show")
        w = self.decide(self.awake.fill(self.awake.equal, given, "show"))
        x = self.awake.fill(w, given, "show")
        self.complete(t, noted, vector(self.awake.weights, "predict"), x)


class SleepingLast(ConvexReferee):
    """An entry of NaN is an expert, or an asset, that sits the round out."""

    def __init__(self, sitting: Sitting, hindsight: Hindsight) -> None:
        super().__init__(sitting, hindsight)
        self.awake = Awake(self.dimension)

    def play_round(self, t: int, noted: bool) -> None:
        w = self.decide(self.blank)
        x = self.awake.fill(w, row(self.adversary.respond(t, w), "respond"), "respond")
        played = self.awake.weights
        self.charge(t, noted, played, x, 0.0, self.scored(played, x, "respond"))
