"""Bad moves, and the words for them. Compiled code only detects one; Python then describes it."""

import math
from typing import Any

import numpy as np

from olsim.core.boundary import mass
from olsim.core.sparse import SparseRow
from olsim.errors import MatchError

# Wide enough for weights normalised in single precision. The loss divides by their sum.
SUM_TOLERANCE = 1e-6
_LEAST_WEIGHT = -1e-12  # a projection's rounding


class InvalidMove(MatchError):
    """A player's `method` returned a move that the game does not allow."""

    def __init__(self, method: str, problem: str) -> None:
        super().__init__(f"{method}() returned {problem}")
        self.method = method


def checked_total(weights: np.ndarray, experts: int) -> float:
    """The sum of weights that must be a distribution."""
    total = mass(weights, _LEAST_WEIGHT) if len(weights) == experts else 0.0
    if not abs(total - 1.0) <= SUM_TOLERANCE:
        raise bad_weights(weights, experts)
    return total


def bad_weights(weights: np.ndarray, experts: int) -> InvalidMove:
    if len(weights) != experts:
        return InvalidMove("predict", f"{len(weights)} weights for {experts} experts")
    wrong = np.flatnonzero(~(np.isfinite(weights) & (weights >= _LEAST_WEIGHT)))
    if len(wrong):
        return InvalidMove(
            "predict", f"the weight {shown(weights[wrong[0]])} for expert {wrong[0] + 1}"
        )
    return InvalidMove("predict", f"weights that sum to {shown(weights.sum())}, not 1")


def bad_losses(losses: np.ndarray, experts: int, low: float, high: float) -> InvalidMove:
    if len(losses) != experts:
        return InvalidMove("respond", f"{len(losses)} losses for {experts} experts")
    expert = int(np.argmax(~((low <= losses) & (losses <= high))))
    return InvalidMove(
        "respond",
        f"the loss {shown(losses[expert])} for expert {expert + 1}, outside the game's range "
        f"[{shown(low)}, {shown(high)}]",
    )


def bad_vector(method: str, x: Any, dimension: int, norm_limit: float) -> InvalidMove:
    values = x.values if isinstance(x, SparseRow) else x
    if x.size != dimension:
        return InvalidMove(method, f"{x.size} numbers, but the dimension is {dimension}")
    if not np.isfinite(values).all():
        at = int(np.argmax(~np.isfinite(values)))
        coordinate = x.indices[at] if isinstance(x, SparseRow) else at
        return InvalidMove(method, f"{shown(values[at])} in coordinate {coordinate + 1}")
    norm = math.hypot(*values)
    if norm > norm_limit:
        return InvalidMove(
            method, f"a vector of norm {shown(norm)}, but promised {shown(norm_limit)}"
        )
    return InvalidMove(method, f"a vector of norm {shown(norm)}, too large to compute with")


def shown(number: float) -> str:
    return "NaN" if math.isnan(number) else f"{number:.10g}"
