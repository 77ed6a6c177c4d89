"""L2-regularised logistic regression, solved for many windows of rows at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from olsim.certify.matches.inputs import CertificationInput
from olsim.certify.passes import kernels

MOST_STEPS = 3000
Correction = Callable[[np.ndarray, np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Solution:
    """Each point is within gradient_norm / lambda of its window's exact minimiser."""

    point: np.ndarray
    gradient_norm: float


def tolerance(radius: float, size: int) -> float:
    """A gradient norm whose cost is a fiftieth of what one row can change."""
    return radius * max(0.02 / size, 1e-12)


def steps_needed(radius: float, lam: float, size: int) -> int:
    """So many steps reach `tolerance` on every sample (Nesterov's linear rate).

    They start where the gradient is no longer than at 0, and so at most radius / 2.
    """
    smoothness = lam + radius**2 / 4
    reach = 3 * smoothness * radius / lam / tolerance(radius, size)
    return math.ceil(2 * math.sqrt(smoothness / lam) * math.log(max(reach, 1))) + 2


def descend(
    given: CertificationInput,
    sizes: np.ndarray,
    start: np.ndarray,
    correction: Correction | None = None,
) -> list[Solution]:
    """Gradient descent on the first `sizes[i]` rows, with no line search.

    `correction` adds to the gradients at the points of the given problems, as for a swapped row.
    """
    descent = _Descent(given, sizes, start, correction)
    descent.by_secants()
    descent.with_momentum()
    return list(map(Solution, descent.points, descent.norms().tolist()))


class _Descent:
    """A point for each problem, and the gradient there."""

    def __init__(
        self,
        given: CertificationInput,
        sizes: np.ndarray,
        start: np.ndarray,
        correction: Correction | None,
    ) -> None:
        self.given, self.correction = given, correction
        self.radius, lam = given.problem.feature_norm, given.problem.options.lambda_
        assert lam is not None
        self.lam, self.smoothness = lam, lam + self.radius**2 / 4
        self.goals = np.array([tolerance(self.radius, size) for size in sizes])
        self.windows = np.column_stack([0 * sizes, sizes])
        self.points = start.copy()
        self.gradients = self.gradients_at(start, np.arange(len(sizes)))

    def gradients_at(self, points: np.ndarray, which: np.ndarray) -> np.ndarray:
        given = self.given
        found = kernels.logistic_gradients(given.arrays, given.sample, points, self.windows[which])
        found += self.lam * points
        return found if self.correction is None else found + self.correction(points, which)

    def norms(self) -> np.ndarray:
        # The second term is for the rounding of the gradient itself.
        return np.linalg.norm(self.gradients, axis=1) + 1e-13 * self.radius

    def unfinished(self) -> np.ndarray:
        return self.norms() > self.goals

    def by_secants(self) -> None:
        """Steps sized by the curvature last met (Barzilai and Borwein 1988).

        They have no proven rate, so they go on only while each halves the gradient.
        """
        curvatures, going = np.full(len(self.points), self.smoothness), self.unfinished()
        while len(which := np.flatnonzero(going)):
            before = self.gradients[which]
            moves = -before / curvatures[which, None]
            after = self.gradients_at(self.points[which] + moves, which)
            met = ((after - before) * moves).sum(axis=1) / (moves * moves).sum(axis=1)
            curvatures[which] = np.clip(met, self.lam, self.smoothness)
            shrunk = np.linalg.norm(after, axis=1) / np.linalg.norm(before, axis=1)
            self.points[which[shrunk < 1]] += moves[shrunk < 1]
            self.gradients[which[shrunk < 1]] = after[shrunk < 1]
            going[which] = (shrunk < 0.5) & self.unfinished()[which]

    def with_momentum(self) -> None:
        root, behind = math.sqrt(self.smoothness / self.lam), self.points.copy()
        for _ in range(MOST_STEPS):
            if not len(which := np.flatnonzero(self.unfinished())):
                return
            ahead = self.points[which] - self.gradients[which] / self.smoothness
            self.points[which] = ahead + (root - 1) / (root + 1) * (ahead - behind[which])
            self.gradients[which] = self.gradients_at(self.points[which], which)
            behind[which] = ahead


def minimisers(given: CertificationInput, sizes: list[int]) -> list[Solution]:
    """One for each size; for no rows at all, 0. Each depends on its own rows alone."""
    solved = given.cached("minimisers", lambda: {0: Solution(np.zeros(given.sample.width), 0.0)})
    if missing := sorted(set(sizes) - solved.keys()):
        start = np.zeros((len(missing), given.sample.width))
        solved.update(zip(missing, descend(given, np.array(missing), start), strict=True))
    return [solved[size] for size in sizes]
