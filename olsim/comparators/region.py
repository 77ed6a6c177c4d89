"""A domain as the solvers see it: without the coordinates that no row uses."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from olsim.comparators.losses import describes
from olsim.comparators.matrices import Matrix, used_columns
from olsim.comparators.rounding import EPS
from olsim.core.domains import Domain


@dataclass(frozen=True)
class Constraints:
    """low <= w <= high, sum(w) = total and |w| <= radius, each where it is given."""

    low: np.ndarray | None = None
    high: np.ndarray | None = None
    total: float | None = None
    radius: float | None = None

    @property
    def round(self) -> bool:
        """Whether the set is the same in every direction."""
        return self.low is None and self.high is None and self.total is None

    @property
    def free(self) -> bool:
        return self.round and self.radius is None

    @property
    def coordinatewise(self) -> bool:
        return self.total is None and self.radius is None

    @property
    def simplex(self) -> bool:
        return (
            self.total is not None
            and self.high is self.radius is None
            and (self.low is not None and not self.low.any())
        )

    def limits(self, dimension: int) -> tuple[np.ndarray, np.ndarray]:
        low = np.full(dimension, -np.inf) if self.low is None else self.low
        high = np.full(dimension, np.inf) if self.high is None else self.high
        return low, high


class Space(Domain):
    """All of space, which holds any domain."""

    def project(self, w: np.ndarray) -> None:
        pass

    def constraints(self) -> dict[str, float]:
        return {}


class Region:
    """The points of a domain, restricted to `columns` where the rest do not affect them."""

    def __init__(self, domain: Domain, rows: Matrix) -> None:
        self.domain = domain
        self.dimension = rows.shape[1]
        self.columns = np.arange(self.dimension)
        self.constraints: Constraints | None = None
        self._simple: Constraints | None = None
        given = domain.constraints() if describes(domain, "constraints", "project") else None
        if given is None or not set(given) <= {"low", "high", "total", "radius"}:
            return
        low, high = (
            np.broadcast_to(np.asarray(given[key], float), self.dimension) if key in given else None
            for key in ("low", "high")
        )
        total, radius = (float(given[key]) if key in given else None for key in ("total", "radius"))
        self.constraints = Constraints(low, high, total, radius)
        if self.constraints.round or self.constraints.coordinatewise:
            self.columns = used_columns(rows)
            low, high = (None if side is None else side[self.columns] for side in (low, high))
            self.constraints = self._simple = Constraints(low, high, total, radius)

    @property
    def free(self) -> bool:
        return self.constraints is not None and self.constraints.free

    def _on_simplex(self, w: np.ndarray) -> bool:
        """Projecting such a point would round away its small weights, which huge features need."""
        limits = self.constraints
        if limits is None or limits.total is None or not limits.simplex:
            return False
        return bool(w.min() >= 0.0 and abs(w.sum() - limits.total) <= 4.0 * EPS * limits.total)

    def nearest(self, w: np.ndarray) -> np.ndarray:
        if self._on_simplex(w):
            return w
        if self._simple is None:
            w = w.copy()
            self.domain.project(w)
            return w
        if self._simple.radius is not None:
            return w / max(float(np.linalg.norm(w)) / self._simple.radius, 1.0)
        return w if self._simple.free else np.clip(w, self._simple.low, self._simple.high)

    def least(self, g: np.ndarray) -> np.ndarray:
        """The least value of <g, w>, which may be -inf; for a matrix, that of each row."""
        limits = self.constraints
        if self.free:
            return np.where(g.any(axis=-1), -math.inf, 0.0)
        if self._simple and self._simple.radius is not None:
            size = np.abs(g).max(axis=-1) + 1e-300  # so that no square overflows or vanishes
            value = -self._simple.radius * size * np.sqrt(np.square(g.T / size).sum(axis=0))
        elif self._simple:
            corner = np.where(g > 0.0, *self._simple.limits(g.shape[-1]))
            value = (g * np.where(g == 0.0, 0.0, corner)).sum(axis=-1)
        elif limits and limits.simplex:
            value = limits.total * g.min(axis=-1)
        else:
            corner = np.apply_along_axis(self.domain.minimise_linear, -1, g)
            value = (g * np.where(g == 0.0, 0.0, corner)).sum(axis=-1)
        return np.where(np.isfinite(value), value, -math.inf)

    def surely_least(self, g: np.ndarray, errors: np.ndarray) -> np.ndarray:
        """A lower bound on `least`, for every vector within these errors of g."""
        errors = errors + (g.shape[-1] + 4) * EPS * np.abs(g)
        direction, reach = self._extents
        margin = (errors * np.where(errors > 0.0, reach, 0.0)).sum(axis=-1)
        return self.least(g - direction * errors) - margin

    @functools.cached_property
    def _extents(self) -> tuple[np.ndarray, np.ndarray]:
        """The sign of the worse error in each coordinate, and how far it can reach besides."""
        width, radius = len(self.columns), self.domain.radius
        if self.constraints is not None:
            low, high = self.constraints.limits(width)
            radius = self.constraints.radius or radius
        elif math.isfinite(radius):
            low, high = Constraints().limits(width)
        else:
            axes = [np.eye(1, width, j)[0] for j in range(width)]
            low, high = (sign * np.array([self.least(sign * g) for g in axes]) for sign in (1, -1))
        low, high = np.maximum(low, -radius), np.minimum(high, radius)
        back = np.where(-low <= high, -low, high)
        # A coordinate that is mostly positive does worst where its entry is lowest.
        one_sided = 2.0 * back < np.maximum(-low, high)
        direction = np.where(one_sided, np.where(-low <= high, 1.0, -1.0), 0.0)
        return direction, np.where(one_sided, 2.0 * np.maximum(back, 0.0), np.maximum(-low, high))

    def whole(self, w: np.ndarray) -> np.ndarray:
        """The point of the domain with these coordinates, and the least norm in the others."""
        point = np.zeros(self.dimension)
        point[self.columns] = w
        if not self._on_simplex(point):
            self.domain.project(point)
        return point
