"""The state of a search: the best point so far, and the lines that promise the best lower bound."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from olsim.comparators import rounding
from olsim.comparators.losses import Pieces, RowLosses
from olsim.comparators.matrices import Matrix, norms
from olsim.comparators.region import Region

TARGET = 1e-9
"""The relative gap at which solvers stop."""

_ROUNDING = 4.0 * rounding.EPS
_CANCELLED = 1e-13  # of |X_j| |a|, under which an entry of X'a is taken for rounding


@dataclass
class Lines:
    """A line below each row's loss: the highest below `pieces`, or else the tangent at `scores`.

    `estimate` is the bound that they promise, if they are balanced well enough to give one.
    """

    losses: RowLosses
    slopes: np.ndarray
    offsets: np.ndarray
    sizes: np.ndarray  # of the terms in each offset
    pieces: Pieces | None = None
    scores: np.ndarray | None = None
    estimate: float | None = None

    def around(self, rows: np.ndarray, width: float) -> Pieces:
        """Pieces below these rows' losses. Tangents are taken a relative `width` to each side."""
        if self.scores is None:
            assert self.pieces is not None
            return self.pieces.of_rows(rows)
        losses, scores = RowLosses(self.losses.loss, self.losses.targets[rows]), self.scores[rows]
        return losses.below(scores, np.array([-width, 0.0, width]) * losses.score_scale(scores))

    def roomiest(self, count: int) -> np.ndarray:
        """About so many rows, with those whose slopes can move the furthest."""
        n = len(self.slopes)
        if n <= 2 * count:
            return np.arange(n)
        if self.pieces is None:
            return np.linspace(0, n - 1, count).astype(int)
        return np.sort(np.argpartition(self.pieces.room(self.slopes), -count)[-count:])


class Bracket:
    """The best point so far, its total loss `upper`, and an estimate `lower` of the least.

    The estimate tells a solver when to stop, and proves nothing. `best` are the lines that gave it,
    and `latest` the last that a solver reached.
    """

    def __init__(self, losses: RowLosses, region: Region, rows: Matrix) -> None:
        self.losses = losses
        self.region = region
        self.rows = rows
        self.point = region.nearest(np.zeros(rows.shape[1]))
        self.upper = math.inf
        self.lower = losses.floor
        self.best: Lines | None = None
        self.latest: Lines | None = None
        self.size = 0.0  # the sum of the rows' absolute losses
        self._noise = 0.0
        self.offer(self.point)
        if math.isinf(self.upper):
            # A loss that is undefined at a score of 0 may be defined on one side of it.
            mean = rows.T @ np.ones(rows.shape[0]) / rows.shape[0]
            for guess in (np.ones(len(mean)), mean, -mean):
                self.offer(guess)
        self._noise = 1e-15 * self.size

    @property
    def tolerance(self) -> float:
        return TARGET * self.size + self._noise

    def within(self, tolerances: float = 1.0) -> bool:
        return self.upper - self.lower <= tolerances * self.tolerance

    def offer(self, point: np.ndarray, allowance: float = 0.0) -> bool:
        """Keep the nearest feasible point, unless it is worse by more than the allowance."""
        point = self.region.nearest(point)
        values = self.losses.values(self.rows @ point)
        total = float(values.sum())
        if not (math.isfinite(total) and total <= self.upper + allowance):
            return False
        self.point, self.upper, self.size = point, total, float(np.abs(values).sum())
        return True

    def settle(self, point: np.ndarray) -> None:
        """Take this point, and its loss from scores that are right even where terms cancel."""
        values = self.losses.values(rounding.scores(self.rows, point)[0])
        self.point, self.upper, self.size = point, float(values.sum()), float(np.abs(values).sum())

    def _try(self, lines: Lines) -> None:
        slopes, offsets = lines.slopes, lines.offsets
        gradient = self.rows.T @ slopes
        least = float(self.region.least(gradient))
        if least == -math.inf:
            # On an unbounded domain, entries of the gradient have to vanish.
            noise = np.abs(gradient) <= _CANCELLED * self._column_norms * np.linalg.norm(slopes)
            least = float(self.region.least(np.where(noise, 0.0, gradient)))
            least -= abs(float(gradient[noise] @ self.point[noise]))
        bound = float(offsets.sum()) + least
        bound -= _ROUNDING * (float(np.abs(offsets).sum()) + abs(least))
        if math.isfinite(bound):
            lines.estimate = bound
            if bound > self.lower:
                self.lower, self.best = bound, lines

    def try_tangents(self, scores: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> None:
        """The Frank-Wolfe gap."""
        along = slopes * scores
        sizes = np.abs(values) + np.abs(along)
        self.latest = Lines(self.losses, slopes, values - along, sizes, scores=scores)
        self._try(self.latest)

    def try_slopes(self, pieces: Pieces, slopes: np.ndarray) -> None:
        slopes = np.clip(slopes, pieces.slope, pieces.steepest)
        self.latest = Lines(self.losses, slopes, pieces.offsets(slopes), pieces.sizes, pieces)
        self._try(self.latest)

    def try_balanced(self, pieces: Pieces, slopes: np.ndarray, span: Matrix) -> None:
        """Nudge the slopes until X'a vanishes. The columns of `span` span those of the rows."""
        for _ in range(3):
            slopes = pieces.balanced(slopes, span)
            self._try(Lines(self.losses, slopes, pieces.offsets(slopes), pieces.sizes, pieces))
            if self.within(10.0):
                return

    @functools.cached_property
    def _column_norms(self) -> np.ndarray:
        return norms(self.rows, axis=0)
