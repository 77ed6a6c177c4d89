"""What the generators of labelled points share."""

import math

import numpy as np
from pydantic import PositiveFloat

import olsim


class PointsOnSphere(olsim.ConvexAdversary):
    """Rows drawn uniformly from the sphere of `radius`, scored by a hidden unit vector.

    The hidden vector has equal coordinates, so that every repeat meets the same distribution.
    """

    behaviour = "iid"

    radius: PositiveFloat = 1.0

    def supply(self, game: olsim.ConvexGame) -> olsim.Supply:
        return olsim.Supply(feature_norm=self.radius, target_bound=1.0)

    def start(self, game: olsim.ConvexGame) -> None:
        self.hidden = np.full(game.dimension, 1 / math.sqrt(game.dimension))
        self.x = np.zeros(game.dimension)

    def show(self, t: int) -> np.ndarray:
        draws = self.rng.standard_normal(len(self.x))
        self.x[:] = draws * (self.radius / math.sqrt(draws @ draws))
        return self.x
