"""The bounded losses that can be certified. Each is a function of a score and a target."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from olsim.certify.passes.arrays import Array, Arrays, PlainArrays
from olsim.core.hooks.batch import (
    BatchProblem,
    LinearProblem,
    Rows,
    SupervisedProblem,
    TableProblem,
)
from olsim.core.losses import Loss
from olsim.core.plugin import kind_of
from olsim.errors import BEFOREHAND, InputError

# More than the rounding error of a mean of losses in [0, 1].
ROUNDING = 1e-12
# A match lets a norm or a point pass its limit by a few parts in 10^9.
NORM_SLACK = 1 + 1e-8
WIDER_RANGE = "Give a 'range' that holds on every possible row."
Mean = TypeVar("Mean", float, np.ndarray)


@dataclass(frozen=True)
class Criterion:
    """A loss within [low, high], limits that are known before the data.

    `affine` says that a mixture of hypotheses has the loss of their average.
    """

    name: str
    low: float
    high: float
    values: Callable[[Arrays, Array, Array], Array]
    affine: bool = False

    def on_cpu(self, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        arrays = PlainArrays()
        return arrays.get(self.values(arrays, arrays.put(scores), arrays.put(targets)))

    def check(self, losses: Rows, way_out: str) -> None:
        """Refuses losses that leave the range by more than rounding."""
        slack = 1e-9 * max(abs(self.low), abs(self.high))
        if not self.low - slack <= losses.min() <= losses.max() <= self.high + slack:
            raise InputError(
                f"The loss '{self.name}' left [{self.low:g}, {self.high:g}], the range that its "
                f"limits imply. {way_out} {BEFOREHAND}"
            )

    def unit(self, mean: Mean) -> Mean:
        """A mean loss on the scale [0, 1], rounded up."""
        return np.clip((mean - self.low) / (self.high - self.low) + ROUNDING, 0.0, 1.0)

    def restored(self, bound: float) -> float:
        """A bound on that scale, in the loss's own units."""
        if bound >= 1 or (self.low, self.high) == (0, 1):
            return self.high if bound >= 1 else bound
        rounding = 4 * math.ulp(max(abs(self.low), abs(self.high)))
        return min(self.low + bound * (self.high - self.low) + rounding, self.high)


def _errors(arrays: Arrays, scores: Array, labels: Array) -> Array:
    # A score of 0 predicts +1.
    return arrays.xp.where(scores >= 0, (1 - labels) / 2, (1 + labels) / 2)


def logistic(arrays: Arrays, scores: Array, labels: Array) -> Array:
    margins, xp = scores * labels, arrays.xp
    return xp.log1p(xp.exp(-abs(margins))) - xp.clip(margins, None, 0)


def ramp(arrays: Arrays, scores: Array, labels: Array, margin: "Array | float") -> Array:
    return arrays.xp.clip(1 - scores * labels / margin, 0, 1)


MARGIN_ERROR = Criterion("0-1", 0.0, 1.0, _errors)


def stated_loss(problem: BatchProblem) -> Criterion:
    """The loss of a problem that names it, and its range."""

    def values(arrays: Arrays, scores: Array, targets: Array) -> Array:
        if isinstance(problem, SupervisedProblem):
            return arrays.put(problem.losses(arrays.get(scores), arrays.get(targets)))
        return abs(scores - targets) if isinstance(problem, TableProblem) else scores

    low, high = map(float, problem.range)
    return Criterion(problem.loss, low, high, values, not isinstance(problem, SupervisedProblem))


def bounded_loss(
    problem: LinearProblem, feature_norm: float, target_bound: float
) -> Criterion | None:
    """Its convex loss, if the domain and these limits bound it."""
    loss, reach = problem.convex_loss, problem.radius * feature_norm * NORM_SLACK
    limit = {"binary": 1.0, "none": 0.0, "real": target_bound * NORM_SLACK}[loss.targets]
    if not reach + limit < 1e100:
        return None
    targets = [-1.0, 1.0] if loss.targets == "binary" else np.linspace(-limit, limit, 65).tolist()
    scores = np.linspace(-reach, reach, 65).tolist()
    try:
        values = np.array([[loss.value(score, y) for score in scores] for y in targets])
        # A convex function is highest at an end, and never below a tangent.
        tangents = [loss.value(0.0, y) - abs(loss.slope(0.0, y)) * reach for y in targets]
    except (ArithmeticError, ValueError):
        return None
    low = min(tangents)
    if loss.targets != "none" and values.min() >= 0:
        low = max(low, 0.0)
    if not 1e-40 < values.max() - low < 1e40:
        return None
    linear = loss.targets == "none" and loss.pieces(np.zeros(1)) == [(1.0, 0.0)]
    formula = functools.partial(_game_losses, loss)
    return Criterion(kind_of(loss), low, float(values.max()), formula, affine=linear)


def clipped_loss(loss: Loss, clip: float) -> Criterion:
    low = -clip if loss.targets == "none" else 0.0

    def values(arrays: Arrays, scores: Array, targets: Array) -> Array:
        return arrays.xp.clip(_game_losses(loss, arrays, scores, targets), low, clip)

    return Criterion(f"{kind_of(loss)}, clipped to [{low:g}, {clip:.6g}]", low, clip, values)


def _game_losses(loss: Loss, arrays: Arrays, scores: Array, targets: Array) -> Array:
    if type(loss).__module__.startswith("olsim_plugins."):
        if loss.kind == "logistic":
            return logistic(arrays, scores, targets)
        if loss.kind == "squared":
            return (scores - targets) ** 2
        if loss.kind == "log-wealth":
            return -arrays.xp.log(arrays.xp.clip(scores, 0, None))
        if pieces := loss.pieces(np.array([0.0, 1.0])):
            # Each slope and offset of a built-in loss is affine in the target.
            ends = [[np.broadcast_to(part, 2).tolist() for part in piece] for piece in pieces]
            lines = [
                (a + (a1 - a) * targets) * scores + (b + (b1 - b) * targets)
                for (a, a1), (b, b1) in ends
            ]
            return functools.reduce(arrays.xp.maximum, lines)
    # A plugin's loss speaks NumPy, so the targets visit the CPU.
    y = arrays.get(targets)
    if pieces := loss.pieces(y):
        lines = [arrays.put(a + 0 * y) * scores + arrays.put(b + 0 * y) for a, b in pieces]
        return functools.reduce(arrays.xp.maximum, lines)
    flat, repeated = (part.ravel() for part in np.broadcast_arrays(arrays.get(scores), y))
    curve = loss.curve(flat, repeated)
    values = np.fromiter(map(loss.value, flat, repeated), float) if curve is None else curve[0]
    return arrays.put(values.reshape(scores.shape))
