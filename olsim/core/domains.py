"""The set in which the convex game is played."""

import math
from collections.abc import Mapping

import numpy as np

from olsim.core.plugin import Plugin


class Domain(Plugin):
    """Base class of domains: closed convex sets of points.

    `start` reads only `game.dimension`. A bounded domain sets two attributes there: `radius`, the
    largest norm of a point, and `diameter`, the largest distance between two.

    Examples
    --------
    >>> class Orthant(olsim.Domain):
    ...     kind = "orthant"
    ...     def project(self, w):
    ...         np.maximum(w, 0.0, out=w)
    ...     def contains(self, w):
    ...         return w.min() >= 0.0
    ...     def minimise_linear(self, g):
    ...         return np.where(g < 0, np.inf, 0.0)
    """

    role = "domain"
    _optional = ("constraints",)

    # Not annotated, or they would be parameters of every domain.
    radius = math.inf
    diameter = math.inf

    def project(self, w: np.ndarray) -> None:
        """Overwrite w with the nearest point of the domain. Compiled."""
        raise NotImplementedError

    def contains(self, w: np.ndarray) -> bool:
        """Whether w is in the domain, allowing for rounding. Compiled."""
        raise NotImplementedError

    def minimise_linear(self, g: np.ndarray) -> np.ndarray:
        """A point of the domain at which <g, w> is least.

        Where <g, w> falls without limit, the entries that run away are infinite.
        """
        raise NotImplementedError

    def constraints(self) -> Mapping[str, np.ndarray | float] | None:
        """The domain as constraints, if these describe it exactly. Optional.

        `low` and `high` bound each coordinate, `total` fixes the sum of the coordinates, and
        `radius` bounds the norm. With them, the best fixed point is found faster and with a
        narrower gap.
        """
        return None
