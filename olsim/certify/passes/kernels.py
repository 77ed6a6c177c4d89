"""Passes over a sample, for many points at once, each with its own window of rows.

A pass takes a block of rows and a group of points at a time, so that memory is bounded.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from olsim.certify.passes.arrays import Array, Arrays
from olsim.certify.passes.criteria import Criterion
from olsim.certify.passes.sample import MOST_HELD, Sample
from olsim.core.hooks.batch import Rows

# Takes scores of shape (points, 1, rows), and gives losses of shape (points, grid, rows).
Measure = Callable[[Array, "Block"], Array]


def norms_of(rows: Rows) -> np.ndarray:
    """Each row's norm. It is 0 only for a row of zeros, though its square may underflow."""

    def plain(part: Rows) -> np.ndarray:
        if isinstance(part, np.ndarray):
            return np.sqrt(np.einsum("ij,ij->i", part, part))
        return np.sqrt(part.power(2).sum(axis=1))

    norms = plain(rows)
    if len(tiny := np.flatnonzero(norms < 1e-140)):
        norms[tiny] = plain(rows[tiny] * 1e200) / 1e200
    return norms


class Block:
    """Rows `first` to `last`, the last left out, on the device. `placed` is already there."""

    def __init__(
        self,
        arrays: Arrays,
        first: int,
        rows: Rows,
        targets: np.ndarray,
        placed: "Array | None" = None,
    ) -> None:
        self.arrays, self.first, self.last = arrays, first, first + len(targets)
        self._source, self._sparse = (rows, targets), hasattr(rows, "nnz")
        # Dense rows are kept as columns, which makes both products below contiguous.
        self._rows = arrays.put(rows if self._sparse else rows.T) if placed is None else placed
        self.targets = arrays.put(targets)

    def part(self, first: int, last: int) -> "Block":
        if (first, last) == (self.first, self.last):
            return self
        span = slice(first - self.first, last - self.first)
        rows, targets = (whole[span] for whole in self._source)
        return Block(
            self.arrays, first, rows, targets, None if self._sparse else self._rows[:, span]
        )

    @functools.cached_property
    def norms(self) -> Array:
        return self.arrays.put(norms_of(self._source[0]))

    @functools.cached_property
    def _margin_terms(self) -> "tuple[Array, Array | None]":
        blank = self.norms == 0
        divisors = self.targets * self.arrays.xp.where(blank, 1.0, self.norms)
        return divisors, 1e100 * (self.targets * blank) if blank.any() else None

    def scores(self, points: Array) -> Array:
        return (self._rows @ points.T).T if self._sparse else points @ self._rows

    def combined(self, factors: Array) -> Array:
        """For each row of factors, the sum of the block's rows times those factors."""
        return (self._rows.T @ factors.T).T if self._sparse else (self._rows @ factors.T).T

    def margins(self, scores: Array) -> Array:
        """y <w, x> / |x|. A row of zeros is predicted +1, as if with a huge score."""
        divisors, shifts = self._margin_terms
        return scores / divisors if shifts is None else scores / divisors + shifts


def blocks_of(arrays: Arrays, sample: Sample) -> Iterator[Block]:
    length = max(1, min(arrays.cells // 8, 8 * arrays.cells // sample.row_cells))
    made = (Block(arrays, *chunk) for chunk in sample.chunks(length))
    if sample.size * sample.row_cells > MOST_HELD:
        return made
    if arrays not in sample.blocks:
        sample.blocks[arrays] = list(made)
    return iter(sample.blocks[arrays])


def _visits(
    arrays: Arrays, sample: Sample, windows: np.ndarray, grid: int
) -> Iterator[tuple[Block, np.ndarray]]:
    """Each stretch of rows with each group of the points whose windows hold it."""
    (firsts, lasts), edges = windows.T, np.unique(windows)
    for block in blocks_of(arrays, sample):
        cuts = [block.first, *edges[(block.first < edges) & (edges < block.last)], block.last]
        for first, last in itertools.pairwise(cuts):
            if len(users := np.flatnonzero((firsts <= first) & (lasts >= last))):
                part = block.part(int(first), int(last))
                most = max(1, arrays.cells // max(grid * (last - first), sample.width))
                yield from ((part, users[i : i + most]) for i in range(0, len(users), most))
        if block.last >= edges[-1]:
            return


def mean_losses(
    arrays: Arrays,
    sample: Sample,
    points: ArrayLike,
    windows: ArrayLike,
    measure: Measure,
    grid: int = 1,
) -> np.ndarray:
    """Shape (points, grid): the mean of `measure` over rows windows[i, 0] to windows[i, 1]."""
    points = np.asarray(points)
    windows = np.broadcast_to(windows, (len(points), 2))
    totals = np.zeros((len(points), grid))
    for block, group in _visits(arrays, sample, windows, grid):
        losses = measure(block.scores(arrays.put(points[group]))[:, None, :], block)
        totals[group] += arrays.get(losses.sum(-1))
    return totals / np.diff(windows)


def logistic_gradients(
    arrays: Arrays, sample: Sample, points: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    """For each point, the gradient of the mean logistic loss over its window."""
    totals = np.zeros_like(points)
    for block, group in _visits(arrays, sample, windows, 1):
        pulls = arrays.sigmoid(block.scores(arrays.put(-points[group])) * block.targets)
        pulls *= block.targets
        totals[group] -= arrays.get(block.combined(pulls))
    return totals / np.diff(windows)


def plain(criterion: Criterion) -> Measure:
    return lambda scores, block: criterion.values(block.arrays, scores, block.targets)


def gaussian_errors(sigmas: np.ndarray) -> Measure:
    """The exact 0-1 loss of N(w, sigma^2 I), for each sigma: Phi(-y <w, x> / (sigma |x|))."""

    def measure(scores: Array, block: Block) -> Array:
        factors = block.arrays.put(1 / (math.sqrt(2) * sigmas[:, None]))
        return block.arrays.erfc(block.margins(scores) * factors) / 2

    return measure


def gaussian_draws(
    criterion: Criterion, sigmas: np.ndarray, draws: int, rng: np.random.Generator
) -> Measure:
    """The mean loss of so many fresh draws from N(w, sigma^2 I) for each row, for each sigma.

    A draw's score is <w, x> + sigma |x| z, so one normal number z stands for a whole draw.
    """

    def measure(scores: Array, block: Block) -> Array:
        arrays, rows = block.arrays, block.last - block.first
        spread, total = arrays.put(sigmas[:, None]) * block.norms, arrays.put(np.zeros(1))
        most = max(1, arrays.cells // (len(scores) * len(sigmas) * rows))
        for done in range(0, draws, most):
            noise = arrays.put(rng.standard_normal((min(most, draws - done), 1, 1, rows)))
            total = total + criterion.values(arrays, scores + spread * noise, block.targets).sum(0)
        return total / draws

    return measure
