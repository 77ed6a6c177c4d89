"""What the rules alone say of a round's loss in the convex game."""

import math

import numpy as np

from olsim.core.comparator import LossRange
from olsim.games.convex.roles import ConvexGame

_FAR = 1e6  # a margin at which a loss that levels out has done so


def convex_range(game: ConvexGame, *, best_point: bool) -> LossRange:
    """From the promised sizes of features and targets. `best_point` if that is the comparator.

    A loss is taken to be at its highest and lowest at an extreme target, or at a target of 0.
    """
    loss, norm = game.loss, game.feature_norm
    reach = game.domain.radius * norm if norm and game.domain.radius else 0.0
    size = 0.0 if loss.targets == "none" else game.target_bound
    targets = (-1.0, 1.0) if loss.targets == "binary" else (-size, 0.0, size)

    def highest(score: float) -> float:
        if not math.isfinite(score + size):
            return math.inf
        return max(loss.value(s, y) for s in (-score, score) for y in targets)

    def lowest(y: float) -> float:
        if math.isfinite(reach) and loss.slope(-reach, y) >= 0.0:
            return loss.value(-reach, y)
        if math.isfinite(reach) and loss.slope(reach, y) <= 0.0:
            return loss.value(reach, y)
        likely = y * _FAR if loss.targets == "binary" else y
        return loss.value(likely, y) if loss.slope(likely, y) == 0.0 else -math.inf

    unit = float(loss.takes_relatives)  # The logarithm of a score near 1 is near 0.
    start = np.zeros(game.dimension)
    game.domain.project(start)
    try:
        # With no bound on the targets, a far one stands for them all.
        low = min(lowest(math.copysign(_FAR, y) if math.isinf(y) else y) for y in targets)
        high = highest(reach)
        at_start = highest(float(np.linalg.norm(start)) * norm if start.any() else 0.0)
    except (ArithmeticError, ValueError):  # The loss is not defined at some extreme.
        return LossRange(unit=unit)
    # NaN, from infinity times 0, never wins these comparisons.
    spread = min(math.inf, high - low, game.lipschitz * game.domain.diameter)
    spread = spread if game.domain.diameter else 0.0
    lead = min(spread, at_start - low) if best_point else spread
    return LossRange(low, high, spread, lead, unit)
