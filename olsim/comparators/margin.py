"""The separator through the origin with the widest margin."""

import itertools
from dataclasses import dataclass

import numpy as np

from olsim.comparators import gradient, matrices, rounding
from olsim.comparators.direct import Coordinates, direct_cost
from olsim.comparators.interior import Quadratic, iterates
from olsim.comparators.losses import Pieces
from olsim.comparators.matrices import Matrix
from olsim.comparators.region import Constraints

_SPACE = Constraints()
_CLOSE = 1e-9
_MOST_ROUNDS = 30
_MOST_SPENT = 1e10  # on one iteration of each round


@dataclass(frozen=True)
class Separator:
    """A unit vector, and the least of y <direction, x> over the rows, which is positive."""

    direction: np.ndarray
    margin: float


def widest_margin(features: Matrix, labels: np.ndarray) -> Separator | None:
    """The widest separator that is affordable to find, or None if none is found."""
    features, labels = matrices.checked(features, labels)
    columns = matrices.used_columns(features)
    rows = matrices.keep_columns(features, columns)
    if not columns.size or not matrices.norms(rows, axis=1).all():
        return None
    with np.errstate(all="ignore"):
        found = _search(rows, labels)
    if found is None:
        return None
    direction = np.zeros(features.shape[1])
    direction[columns] = found.direction
    with np.errstate(all="ignore"):
        scores, errors = rounding.scores(features, direction)
    margins = labels * scores
    return Separator(direction, float(margins.min())) if (margins > errors).all() else None


def _measured(rows: Matrix, labels: np.ndarray, w: np.ndarray) -> Separator | None:
    norm = float(np.linalg.norm(w))
    if not 0.0 < norm < np.inf:
        return None
    direction = w / norm
    margin = float((labels * (rows @ direction)).min())
    return Separator(direction, margin) if margin > 0.0 else None


def _wider(*found: Separator | None) -> Separator | None:
    return max(filter(None, found), key=lambda separator: separator.margin, default=None)


def _search(rows: Matrix, labels: np.ndarray) -> Separator | None:
    """Solve for a few rows, add those that the answer leaves too near, and repeat."""
    n, d = rows.shape
    batch = 4 * d + 200
    chosen = np.arange(n) if n <= 2 * batch else np.linspace(0, n - 1, batch).astype(int)
    best, cost = None, direct_cost(rows if len(chosen) == n else rows[chosen], _SPACE)
    if cost > _MOST_SPENT:
        return _ascend(rows, labels, gradient.BUDGET)[0]
    if cost > 20.0 * matrices.pass_cost(rows):
        best, settled = _ascend(rows, labels, min(3.0 * cost, gradient.BUDGET / 5.0))
        if settled:
            return best
    spent = 0.0
    for _ in range(_MOST_ROUNDS):
        some = rows[chosen]
        spent += direct_cost(some, _SPACE)
        if spent > _MOST_SPENT:
            return _wider(best, _ascend(rows, labels, gradient.BUDGET)[0])
        local = _solve(some, labels[chosen])
        if local is None:
            break
        best = _wider(best, _measured(rows, labels, local.direction))
        margins = labels * (rows @ local.direction)
        if margins.min() >= (1.0 - _CLOSE) * local.margin:
            break
        chosen = np.union1d(chosen, np.argsort(margins, kind="stable")[:batch])
    return best


def _solve(rows: Matrix, labels: np.ndarray) -> Separator | None:
    n = len(labels)
    signed = matrices.scale_rows(rows, labels)
    space = Coordinates(signed, _SPACE)
    shortfall = Pieces(-np.ones(n), np.ones(n), np.ones((1, n)), np.ones((1, n)))
    # The least total shortfall from a margin of 1 is 0 if a separator exists, and else at least 1.
    best = None
    path = iterates(_SPACE, pieces=shortfall, rows=space.span)
    for iterate in itertools.islice(path, space.most_iterations):
        best = _wider(*(_measured(rows, labels, w) for w in space.points(iterate.point)))
        balanced = iterate.imbalance < 1e-10 and -iterate.slopes.sum() > 0.5
        if best or balanced or iterate.gap < 1e-3:
            break
    if best is None:
        return None
    # The hard margin's multipliers sum to ridge / margin^2, so with this ridge none reaches 1.
    for _ in range(3):
        known = best.margin
        ridge = Quadratic.ridge(0.5 * known**2, space.rows.shape[1])
        path = iterates(_SPACE, ridge, shortfall, space.rows)
        for iterate in itertools.islice(path, space.most_iterations):
            best = _wider(best, _measured(rows, labels, space.lift(iterate.point))) or best
            if iterate.gap <= 0.01 * _CLOSE * (known / best.margin) ** 2:
                break
        if best.margin <= 1e3 * known:
            break
    return best


def _ascend(rows: Matrix, labels: np.ndarray, budget: float) -> tuple[Separator | None, bool]:
    """Accelerated ascent on the dual, and whether its answer is settled."""
    metric, scores_of = matrices.norms(rows, axis=1) ** -2.0, matrices.row_products(rows)
    best = weights = ahead = margins = ahead_margins = np.zeros(len(labels))
    widest, settled, run, rate = 0.0, False, 0, 1.0
    for _ in range(gradient.affordable_steps(rows, budget)):
        new = np.maximum(ahead + rate * metric * (1.0 - ahead_margins), 0.0)
        new_margins, move = labels * scores_of(labels * new), new - ahead
        if rate * (move @ (new_margins - ahead_margins)) > move @ (move / metric):
            rate /= 2.0
            continue
        norm = np.sqrt(new @ new_margins)  # of the weighted sum of the signed rows
        if (margin := float(new_margins.min() / norm)) > widest:
            best, widest = new, margin
        # No margin exceeds the norm of an average of the signed rows.
        if settled := bool(0.0 < widest >= (1.0 - 1e-7) * norm / new.sum()):
            break
        run = 0 if (move / metric) @ (new - weights) < 0.0 else run + 1
        momentum = run / (run + 3.0)
        ahead = new + momentum * (new - weights)
        ahead_margins = new_margins + momentum * (new_margins - margins)
        weights, margins, rate = new, new_margins, rate * 1.05
    return _measured(rows, labels, rows.T @ (labels * best)), settled
