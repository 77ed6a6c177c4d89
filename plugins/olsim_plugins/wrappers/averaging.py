import math
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np

import olsim


class _Averaging:
    """Play the mean of all that any `learner` has decided so far, this round's decision included.

    The learner goes on as if its own decisions were played. Round `perceptron` this is the averaged
    Perceptron, and round `ogd` it is Polyak's averaging. In the classification game the mean is of
    whole predictors, so each round asks the learner about every point.

    The mean is steadier on i.i.d. data, but slow to follow a change, so no regret bound carries
    over. Only the learner's bounds on its `updates` do.
    """

    source = "Polyak and Juditsky 1992; Freund and Schapire 1999"

    learner: Any

    def begin(self, game: Any, width: int) -> None:
        self.learner.start(game)
        self.latest, self.total = np.zeros(width), np.zeros(width)
        self.count = 0

    def mean_with(self, decision: np.ndarray) -> np.ndarray:
        if len(decision) != len(self.latest):
            raise olsim.MatchError("the decision of its learner has the wrong length")
        self.latest[:] = decision
        return (self.total + self.latest) / (self.count + 1)

    def keep_latest(self) -> None:
        self.total += self.latest
        self.count += 1

    def pauses(self) -> Iterable[int]:
        return self.learner.pauses()

    def pause(self, t: int) -> None:
        self.learner.pause(t)

    def guarantees(self, match: Any) -> Iterator[olsim.Guarantee]:
        reason = "the mean of a learner's decisions has no worst-case regret bound"
        yield olsim.Guarantee("averaging", not_applicable=reason)
        for claim in self.learner.guarantees(match) or ():
            if claim.updates is not None:
                yield claim


class AveragingExperts(_Averaging, olsim.ExpertsLearner):
    __doc__ = _Averaging.__doc__
    kind = "averaging"
    check_with: ClassVar = {"learner": "hedge"}

    learner: olsim.ExpertsLearner

    def start(self, game: olsim.ExpertsGame) -> None:
        self.begin(game, game.experts)

    def predict(self) -> np.ndarray:
        return self.mean_with(self.learner.predict())

    def update(self, losses: np.ndarray) -> bool | None:
        self.keep_latest()
        return self.learner.update(losses)


class AveragingClassifier(_Averaging, olsim.ClassificationLearner):
    __doc__ = _Averaging.__doc__
    kind = "averaging"
    check_with: ClassVar = {"learner": "weighted-vote"}

    learner: olsim.ClassificationLearner

    def start(self, game: olsim.ClassificationGame) -> None:
        self.begin(game, game.points)

    def predict(self, x: int) -> float:
        for point in range(len(self.latest)):
            if point != x:
                self.latest[point] = self.learner.predict(point)
        # Last, since a learner may expect `update` to be about the point that it saw last.
        self.latest[x] = self.learner.predict(x)
        return (self.total[x] + self.latest[x]) / (self.count + 1)

    def update(self, x: int, y: int) -> bool | None:
        self.keep_latest()
        return self.learner.update(x, y)


class AveragingConvex(_Averaging, olsim.ConvexLearner):
    __doc__ = _Averaging.__doc__
    kind = "averaging"
    check_with: ClassVar = {"learner": "ogd"}

    learner: olsim.ConvexLearner

    def start(self, game: olsim.ConvexGame) -> None:
        self.loss, self.domain = game.loss, game.domain
        self.begin(game, game.dimension)

    def predict(self, x: np.ndarray) -> np.ndarray:
        mean = self.mean_with(self.learner.predict(x))
        # A long sum's rounding can leave the mean just outside.
        self.domain.project(mean)
        return mean

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> bool | None:
        self.keep_latest()
        score = float(self.latest @ x)
        paid, slope = float(self.loss.value(score, y)), float(self.loss.slope(score, y))
        if not abs(paid) + abs(slope) < math.inf:
            raise olsim.MatchError("the point of its learner has an infinite loss")
        return self.learner.update(x, y, olsim.Feedback(paid, score, slope))
