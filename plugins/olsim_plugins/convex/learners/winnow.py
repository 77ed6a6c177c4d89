import math
from collections.abc import Iterator

import numpy as np

import olsim
from olsim_plugins._reading import Matrix
from olsim_plugins.convex.learners._needs import need_labels, need_space

_NOT_BOOLEAN = "'winnow' needs features that are 0 or 1. Recode them, or use 'perceptron'."


class Winnow(olsim.ConvexLearner):
    """Learn a disjunction of a few of d Boolean features, with mistakes that grow as log d.

    The weights start at 1, and it predicts +1 if <w, x> >= d. After a missed +1 it doubles the
    weights of the row's features, and after a false +1 it halves them. It has no parameters.

    The game has no threshold, so the point that it states is w with d taken off the row's first
    feature, which scores <w, x> - d. A row of zeros can only score 0, which the game reads as +1
    and Winnow as -1. `updates` counts Winnow's own mistakes; on other rows the two counts agree.

    Guarantee, if a disjunction of k features gives the labels: updates <= 2 + 3 k (1 + log2 d).
    The k is that of a greedy cover of the positive rows.
    """

    kind = "winnow"
    source = "Littlestone 1988"

    def start(self, game: olsim.ConvexGame) -> None:
        need_labels(self.kind, game)
        need_space(self.kind, game)
        if math.sqrt(game.dimension) * (1 + 1e-9) < game.feature_norm < math.inf:
            raise olsim.InputError(_NOT_BOOLEAN)
        # Powers of 2, so that a weight halved past the least float can come back.
        self.powers, self.w = np.zeros(game.dimension), np.ones(game.dimension)

    def predict(self, x: np.ndarray) -> np.ndarray:
        point = self.w.copy()
        point[x.argmax()] -= len(x)
        return point

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> bool:
        if np.abs(x * (1.0 - x)).max() > 0.0:
            raise olsim.InputError(_NOT_BOOLEAN)
        if (feedback.score >= 0.0 and x.max() > 0.0) == (y > 0.0):
            return False
        self.powers += y * x
        self.w[:] = np.exp2(self.powers)
        return True

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        if match.targets is None:
            yield olsim.Guarantee("winnow", not_applicable="the rows were not kept")
        elif (k := _cover(match.features, match.targets)) is None:
            yield olsim.Guarantee("winnow", not_applicable="no disjunction gives the labels")
        else:
            bound = 2 + 3 * k * (1 + math.log2(match.game.dimension))
            yield olsim.Guarantee("winnow", updates=bound, every_round=True)


def _cover(features: Matrix, labels: np.ndarray) -> int | None:
    """The size of a disjunction that gives the labels, if there is one."""
    from scipy.sparse import csr_array

    rows = csr_array(features)
    usable = np.flatnonzero(rows[labels < 0].sum(axis=0) == 0)
    missed, size = rows[labels > 0][:, usable], 0
    if (missed.sum(axis=1) == 0).any():
        return None
    while missed.shape[0]:
        best = missed.sum(axis=0).argmax()
        missed, size = missed[missed[:, [best]].toarray()[:, 0] == 0], size + 1
    return size
