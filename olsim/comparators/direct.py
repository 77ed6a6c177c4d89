"""The solvers that factor a d x d matrix: Newton's method, and interior points for kinks."""

import itertools
from collections.abc import Callable

import numpy as np

from olsim.comparators import matrices
from olsim.comparators.bracket import Bracket
from olsim.comparators.interior import Quadratic, iterates
from olsim.comparators.losses import Pieces
from olsim.comparators.matrices import Matrix, factor, gram
from olsim.comparators.region import Constraints

_BUDGET = 1.2e12
_MOST_NEWTON_STEPS = 100


def direct_cost(rows: Matrix, constraints: Constraints) -> float:
    """The work of one iteration."""
    wide = constraints.round and rows.shape[1] > rows.shape[0]
    return matrices.row_space_cost(rows) if wide else matrices.system_cost(rows)


class Coordinates:
    """The rows in coordinates that keep the constraints, and suit a factorisation.

    `rows` keeps lengths as well. `span` has the same scores, and on all of space may trade lengths
    for a better condition.
    """

    def __init__(self, rows: Matrix, constraints: Constraints) -> None:
        self.constraints = constraints
        self.lift: Callable[[np.ndarray], np.ndarray] = lambda v: v
        if constraints.round and rows.shape[1] > rows.shape[0]:
            rows, self.lift = matrices.row_space(rows)
        self.rows = self.span = rows
        self._basis: np.ndarray | None = None
        self._null = np.zeros((rows.shape[1], 0))
        if constraints.round:
            basis, self._null = matrices.split_directions(rows)
            if constraints.free and basis is not None and not matrices.is_sparse(rows):
                self._basis, self.span = basis, rows @ basis
        cost = matrices.system_cost(self.span)
        self.most_iterations = int(_BUDGET / (cost + 1.0))
        self.cheap = cost <= matrices.CHEAP

    def points(self, v: np.ndarray) -> list[np.ndarray]:
        """Points with the scores span @ v. The last has the least norm, but more rounding."""
        w = v if self._basis is None else self._basis @ v
        if not self._null.size:
            return [self.lift(w)]
        return [self.lift(w), self.lift(w - self._null @ (self._null.T @ w))]

    def offer(self, bracket: Bracket, v: np.ndarray) -> None:
        for point in self.points(v):
            bracket.offer(point, allowance=1e-3 * bracket.tolerance)


def newton(bracket: Bracket, space: Coordinates, done: Callable[[np.ndarray], bool]) -> None:
    """Minimise a smooth loss, or stop at scores that are `done`."""
    losses, rows, constraints = bracket.losses, space.span, space.constraints
    v = np.zeros(rows.shape[1]) if constraints.round else bracket.point
    if not np.isfinite(losses.values(rows @ v).sum()):
        v = factor(gram(rows, np.ones(rows.shape[0])))(rows.T @ (bracket.rows @ bracket.point))
    hessian, bent, flat_steps = np.zeros(0), np.zeros(0), 0
    affordable = int(_BUDGET / (10.0 * losses.cost + 1.0)) + 2
    for _ in range(min(_MOST_NEWTON_STEPS, space.most_iterations, affordable)):
        scores = rows @ v
        values, slopes, bends = losses.curve(scores)
        space.offer(bracket, v)
        bracket.try_tangents(scores, values, slopes)
        if bracket.within() or done(scores) or flat_steps == 3:
            break
        if not losses.smooth:  # it may be straight at every score, and still need a step
            straight = np.abs(slopes) / losses.score_scale(scores)
            bends = np.maximum(bends, 1e-6 * straight)
        # Near the end the curvature hardly changes, and forming the matrix is most of the work.
        if not bent.size or (np.abs(bends - bent) > (0.0 if space.cheap else 0.1) * bent).any():
            hessian, bent = gram(rows, bends), bends
        model = Quadratic(hessian, rows.T @ slopes, v)
        step = _minimise(model, constraints, 1e-3 * bracket.tolerance) - v
        total, noise = float(values.sum()), 1e-14 * float(np.abs(values).sum())
        along, length = rows @ step, 1.0
        promised = min(float(slopes @ along), 0.0)
        for _ in range(50):
            fall = total - float(losses.values(scores + length * along).sum())
            if fall >= -1e-4 * length * promised - noise:
                break
            length /= 2.0
        else:
            break
        v = v + length * step
        flat_steps = flat_steps + 1 if fall <= noise else 0
    scores = rows @ v
    if not bracket.within() and not done(scores) and constraints.total is None:
        slopes = losses.tangents(scores)[1]
        for width in (1e-5, 1e-2):
            if not bracket.within(10.0):
                steps = np.array([-width, 0.0, width]) * losses.score_scale(scores)
                bracket.try_balanced(losses.below(scores, steps), slopes, rows)


def _minimise(model: Quadratic, constraints: Constraints, tolerance: float) -> np.ndarray:
    if constraints.round:
        return _minimise_in_ball(model, constraints.radius or np.inf)
    point = model.centre
    for iterate in iterates(constraints, model):
        point = iterate.point
        if iterate.gap <= tolerance and iterate.imbalance <= 1e-13:
            break
    return point


def _minimise_in_ball(model: Quadratic, radius: float) -> np.ndarray:
    """More and Sorensen's iteration on the ridge that brings the minimiser to the sphere."""
    identity = np.eye(len(model.centre))
    pull = float(np.linalg.norm(model.gradient - model.hessian @ model.centre))
    ridge = least = max(pull / radius - float(model.hessian.trace()), 0.0)
    for _ in range(50):
        solve = factor(model.hessian + ridge * identity)
        point = model.centre - solve(model.gradient + ridge * model.centre)
        norm = np.linalg.norm(point)
        if not abs(norm / radius - 1.0) > 1e-13 or (norm < radius and ridge == least):
            break
        change = (norm / radius - 1.0) * norm**2 / (point @ solve(point))
        if not abs(change) > 1e-13 * ridge:
            break
        ridge = max(ridge + change, least)
    return point / max(norm / radius, 1.0)


def interior_point(bracket: Bracket, space: Coordinates, pieces: Pieces) -> None:
    """Minimise pieces that lie on or below the loss."""
    last, closing = None, 0
    path = iterates(space.constraints, pieces=pieces, rows=space.span)
    for last in itertools.islice(path, space.most_iterations):
        space.offer(bracket, last.point)
        bracket.try_slopes(pieces, last.slopes)
        if last.gap <= 0.5 * bracket.tolerance and not bracket.within():
            closing += 1
            if space.constraints.free:
                bracket.try_balanced(pieces, last.slopes, space.span)
        if bracket.within() or closing == 4:
            break
    if last and not bracket.within() and space.constraints.total is None:
        bracket.try_balanced(pieces, last.slopes, space.span)


def shorten(bracket: Bracket, space: Coordinates, pieces: Pieces) -> None:
    """Move to the best point of least norm. With kinks, a small enough ridge finds it exactly."""
    if not space.cheap or not bracket.point.any():
        return
    scores = bracket.rows @ bracket.point
    near = np.abs(scores - pieces.kinks) <= 1e-6 * bracket.losses.score_scale(scores)
    pinned = gram(space.span, near.any(axis=0).astype(float))
    if not space.constraints.round:
        low, high = space.constraints.limits(len(pinned))
        loose = np.minimum(bracket.point - low, high - bracket.point) > 1e-7
        pinned = pinned[np.ix_(loose, loose)] + (space.constraints.total is not None)
    radius = space.constraints.radius or np.inf
    scale = matrices.inverse_or_zero(np.sqrt(pinned.diagonal()))
    unique = (np.linalg.eigvalsh(pinned * scale * scale[:, None]) > 1e-10).all()
    on_sphere = np.linalg.norm(bracket.point) >= (1.0 - 1e-7) * radius
    if unique or on_sphere:
        return
    size_at_zero = float(np.abs(pieces.values(np.zeros(len(scores)))).sum())
    weight = 0.1 * (size_at_zero + bracket.size) / len(scores)
    for _ in range(4):
        norm = float(np.linalg.norm(bracket.point))
        if not (norm and weight):
            return
        ridge, point = Quadratic.ridge(weight / norm**2, space.rows.shape[1]), None
        for iterate in iterates(space.constraints, ridge, pieces, space.rows):
            point = space.lift(iterate.point)
            if iterate.gap <= max(0.1 * bracket.tolerance, 1e-14 * weight):
                break
        if point is None or np.linalg.norm(point) >= norm:
            return
        if not bracket.offer(point, allowance=bracket.tolerance + 1e-12 * weight):
            weight /= 100.0
        elif np.linalg.norm(point) > 0.01 * norm:
            return
