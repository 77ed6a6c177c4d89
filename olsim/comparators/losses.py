"""A loss on many rows at once, and the lines that lie below it."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from olsim.comparators import rounding
from olsim.comparators.matrices import Matrix, as_rows, factor, gram
from olsim.core.losses import Loss

_FAR = 1e6  # a margin at which a loss that levels out has done so


def describes(plugin: object, optional: str, *required: str) -> bool:
    """False if a subclass has changed the required methods under an inherited optional one."""
    for cls in type(plugin).__mro__:
        if optional in vars(cls):
            return True
        if any(name in vars(cls) for name in required):
            break
    return False


@dataclass(frozen=True)
class Pieces:
    """For each row, the function slope * s + offset + sum over j of rises[j] max(s - kinks[j], 0).

    `rises` and `kinks` have a line for each kink, from left to right, and a column for each row.
    """

    slope: np.ndarray
    offset: np.ndarray
    rises: np.ndarray
    kinks: np.ndarray

    @classmethod
    def largest_of(cls, slopes: np.ndarray, offsets: np.ndarray) -> "Pieces":
        """The upper envelope of some lines, given with a column for each row."""
        order = np.lexsort((offsets, slopes), axis=0)
        slopes, offsets = (np.take_along_axis(part, order, axis=0) for part in (slopes, offsets))
        # Slopes between those of lines j and j + 1 are taken where the later lines overtake.
        kinks = np.zeros((len(slopes) - 1, slopes.shape[1]))
        rises = np.diff(slopes, axis=0)
        with np.errstate(all="ignore"):
            for j in range(len(kinks)):
                drops = offsets[: j + 1, None] - offsets[None, j + 1 :]
                crossings = drops / (slopes[None, j + 1 :] - slopes[: j + 1, None])
                kinks[j] = np.where(rises[j] > 0.0, crossings.min(axis=1).max(axis=0), 0.0)
        first = np.where(slopes == slopes[0], offsets, -np.inf).max(axis=0)
        return cls(slopes[0], first, rises, kinks)

    @functools.cached_property
    def steepest(self) -> np.ndarray:
        return self.slope + self.rises.sum(axis=0)

    @functools.cached_property
    def slopes_before(self) -> np.ndarray:
        """The slope just left of each kink."""
        return self.slope + (np.cumsum(self.rises, axis=0) - self.rises)

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        """The size of the terms in each row's offsets, which sets their rounding."""
        return np.abs(self.offset) + np.abs(self.rises * self.kinks).sum(axis=0)

    def of_rows(self, rows: np.ndarray) -> "Pieces":
        return Pieces(self.slope[rows], self.offset[rows], self.rises[:, rows], self.kinks[:, rows])

    def tangents(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        slopes = self.slope + np.where(scores > self.kinks, self.rises, 0.0).sum(axis=0)
        return slopes * scores + self.offsets(slopes), slopes

    def values(self, scores: np.ndarray) -> np.ndarray:
        return self.tangents(scores)[0]

    def room(self, slopes: np.ndarray) -> np.ndarray:
        """How far each slope can move either way."""
        return np.maximum(np.minimum(slopes - self.slope, self.steepest - slopes), 0.0)

    def balanced(self, slopes: np.ndarray, span: Matrix) -> np.ndarray:
        """The slopes a, nudged towards span' a = 0 as far as their room allows."""
        slopes = np.clip(slopes, self.slope, self.steepest)
        room = self.room(slopes)
        solve = factor(gram(span, room))
        for _ in range(3):
            slopes = slopes - room * (span @ solve(span.T @ slopes))
        return np.clip(slopes, self.slope, self.steepest)

    def offsets(self, slopes: np.ndarray) -> np.ndarray:
        """The offsets of the highest lines below, for slopes from `slope` to `steepest`."""
        taken = np.clip(slopes - self.slopes_before, 0.0, self.rises)
        return self.offset - (taken * self.kinks).sum(axis=0)


class RowLosses:
    """A loss with its targets, as a function of one score for each row."""

    def __init__(self, loss: Loss, targets: np.ndarray) -> None:
        self.loss = loss
        self.targets = targets
        self.pieces: Pieces | None = None
        if describes(loss, "pieces", "value", "slope") and (lines := loss.pieces(targets)):
            slopes, offsets = (
                np.array([np.broadcast_to(part, targets.shape) for part in parts], dtype=float)
                for parts in zip(*lines, strict=True)
            )
            self.pieces = Pieces.largest_of(slopes, offsets)
        with np.errstate(all="ignore"):
            self.smooth = (
                describes(loss, "curve", "value", "slope")
                and loss.curve(np.ones(len(targets[:1])), targets[:1]) is not None
            )

    @property
    def cost(self) -> float:
        """The work of calling the loss once for each row in Python, if that is what it takes."""
        return 0.0 if self.smooth or self.pieces else 4e4 * len(self.targets)

    def values(self, scores: np.ndarray) -> np.ndarray:
        if self.pieces:
            return self.pieces.values(scores)
        return self.curve(scores)[0] if self.smooth else self._each(self.loss.value, scores)

    def tangents(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Values and slopes."""
        if self.pieces:
            return self.pieces.tangents(scores)
        if self.smooth:
            return self.curve(scores)[:2]
        return self.values(scores), self._each(self.loss.slope, scores)

    def curve(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values, slopes and second derivatives; the last by differences, if they are not given."""
        if self.smooth and (curve := self.loss.curve(scores, self.targets)):
            return curve
        step = 1e-5 * self.score_scale(scores)
        left, right = (self._each(self.loss.slope, scores + side) for side in (-step, step))
        bends = np.nan_to_num((right - left) / (2.0 * step), posinf=0.0, neginf=0.0)
        return *self.tangents(scores), np.maximum(bends, 0.0)

    def score_scale(self, scores: np.ndarray) -> float:
        return float(np.abs(self.targets).mean() or np.abs(scores).mean() or 1.0)

    def below(self, scores: np.ndarray, steps: np.ndarray) -> Pieces:
        """The envelope of the tangents at scores + step, for some rising steps that include 0."""
        points = scores + steps[:, None]
        values, slopes = map(np.array, zip(*map(self.tangents, points), strict=True))
        undefined = ~np.isfinite(values + slopes)
        middle = int(np.abs(steps).argmin())
        for side in (range(middle - 1, -1, -1), range(middle + 1, len(steps))):
            for j in side:
                inner = j + 1 if j < middle else j - 1
                for part in (points, values, slopes):
                    part[j] = np.where(undefined[j], part[inner], part[j])
        rises = np.maximum(np.diff(slopes, axis=0), 0.0)
        widths = np.diff(points, axis=0)
        reach = (slopes[1:] * widths - np.diff(values, axis=0)) / np.where(rises > 0.0, rises, 1.0)
        kinks = points[:-1] + np.clip(reach, 0.0, widths)
        slack = 2.0 * rounding.EPS * (np.abs(values) + np.abs(slopes * points)).sum(axis=0)
        return Pieces(slopes[0], values[0] - slopes[0] * points[0] - slack, rises, kinks)

    @functools.cached_property
    def floors(self) -> np.ndarray:
        """For each row a value that its loss never goes under; -inf where none is known."""
        pieces = self.pieces
        if pieces is None:
            likely = self.targets * (_FAR if self.loss.targets == "binary" else 1.0)
            values, slopes = self.tangents(likely)
            if not slopes.any():
                return np.where(np.isfinite(values), values, -np.inf)
            pieces = self.below(likely, np.array([-1e-6, 0.0, 1e-6]) * self.score_scale(likely))
        flat = pieces.offsets(np.zeros(len(self.targets)))
        turns = (pieces.slope <= 0.0) & (pieces.steepest >= 0.0) & np.isfinite(flat)
        if self.loss.targets != "binary":  # Labels are too plain to round.
            flat -= 4.0 * rounding.EPS * np.where(flat == 0.0, 0.0, pieces.sizes)
        return np.where(turns, flat, -np.inf)

    @functools.cached_property
    def floor(self) -> float:
        return float(self.floors.sum())

    @functools.cached_property
    def fades(self) -> bool:
        """Whether this is a margin loss that nears its floor without reaching it."""
        if self.loss.targets != "binary" or self.pieces or not np.isfinite(self.floors).all():
            return False
        falls = (-y * _guarded(self.loss.slope, 100.0 * y, y) for y in (-1.0, 1.0))
        return all(0.0 < fall < 1e-9 for fall in falls)

    def _each(self, method: Callable[[float, float], float], scores: np.ndarray) -> np.ndarray:
        pairs = scores.tolist(), self.targets.tolist()
        try:
            return np.fromiter(map(method, *pairs), float, len(scores))
        except (ArithmeticError, ValueError):
            return np.fromiter(map(functools.partial(_guarded, method), *pairs), float, len(scores))


def _guarded(method: Callable[[float, float], float], score: float, y: float) -> float:
    # Python raises on an overflow or a logarithm of 0, where compiled code carries on.
    try:
        return method(score, y)
    except (ArithmeticError, ValueError):
        return math.inf


def row_losses(loss: Loss, features: Matrix, targets: np.ndarray, point: np.ndarray) -> np.ndarray:
    """The loss of one point on each row."""
    with np.errstate(all="ignore"):
        scores = rounding.scores(as_rows(features), point)[0]
        return RowLosses(loss, np.asarray(targets, dtype=float)).values(scores)
