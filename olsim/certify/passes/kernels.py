"""Passes over a sample, for many points at once, each with its own window of rows.

A pass takes a block of rows and a group of points at a time, so that memory is bounded. It
sends the points once and fetches their totals once: any transfer between would wait for a GPU.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from olsim.certify.passes.arrays import Array, Arrays, norms_of
from olsim.certify.passes.criteria import Criterion
from olsim.certify.passes.sample import Sample
from olsim.core.hooks.batch import Rows

# Takes scores of shape (points, 1, rows), and gives losses of shape (points, grid, rows).
Measure = Callable[[Array, "Block"], Array]


class Block:
    """Rows `first` to `last`, the last left out, on the device.

    Dense rows are kept as columns, which makes both products below contiguous.
    """

    def __init__(
        self, arrays: Arrays, first: int, rows: Array, targets: Array, norms: Callable[[], Array]
    ) -> None:
        self.arrays, self.first, self.last = arrays, first, first + len(targets)
        self._rows, self.targets, self._norms = rows, targets, norms
        self._sparse = hasattr(rows, "nnz") or getattr(rows, "is_sparse", False)

    @classmethod
    def upload(cls, arrays: Arrays, first: int, rows: Rows, targets: np.ndarray) -> "Block":
        if isinstance(rows, np.ndarray):
            placed = arrays.columns(rows)
            return cls(
                arrays, first, placed, arrays.put(targets), lambda: arrays.norms(rows, placed)
            )
        placed = arrays.put(rows)
        return cls(arrays, first, placed, arrays.put(targets), lambda: arrays.put(norms_of(rows)))

    def part(self, first: int, last: int) -> "Block":
        if (first, last) == (self.first, self.last):
            return self
        span = slice(first - self.first, last - self.first)
        rows = self.arrays.sparse_part(self._rows, span) if self._sparse else self._rows[:, span]
        return Block(self.arrays, first, rows, self.targets[span], lambda: self.norms[span])

    @functools.cached_property
    def norms(self) -> Array:
        return self._norms()

    @functools.cached_property
    def _margin_terms(self) -> tuple[Array, Array]:
        blank = self.norms == 0
        divisors = self.targets * self.arrays.xp.where(blank, 1.0, self.norms)
        return divisors, 1e100 * (self.targets * blank)

    def scores(self, points: Array) -> Array:
        return (self._rows @ points.T).T if self._sparse else points @ self._rows

    def combined(self, factors: Array) -> Array:
        """For each row of factors, the sum of the block's rows times those factors."""
        return (self._rows.T @ factors.T).T if self._sparse else (self._rows @ factors.T).T

    def margins(self, scores: Array) -> Array:
        """y <w, x> / |x|. A row of zeros is predicted +1, as if with a huge score."""
        divisors, shifts = self._margin_terms
        return scores / divisors + shifts


def blocks_of(arrays: Arrays, sample: Sample) -> Iterator[Block]:
    """A sample that fits the device is uploaded once, and any other for each pass."""
    if arrays not in sample.blocks:
        chunks = sample.chunks(arrays.block_length(sample))
        made = (Block.upload(arrays, *chunk) for chunk in chunks)
        if not arrays.can_hold(sample):
            return made
        sample.blocks[arrays] = list(made)
    return iter(sample.blocks[arrays])


def _visits(
    arrays: Arrays, sample: Sample, windows: np.ndarray, grid: int
) -> Iterator[tuple[Block, "slice | Array"]]:
    """Each stretch of rows with each group of the points whose windows hold it."""
    (firsts, lasts), edges = windows.T, np.unique(windows)
    placed = functools.cache(lambda: arrays.put(windows.T))

    def groups(first: int, last: int) -> "list[slice] | list[Array]":
        users = np.flatnonzero((firsts <= first) & (lasts >= last))
        most = max(1, arrays.cells // max(grid * (last - first), sample.width))
        ends = [*range(0, len(users), most), len(users)]
        if (np.diff(users) == 1).all():
            return [
                slice(int(users[i]), int(users[j - 1]) + 1) for i, j in itertools.pairwise(ends)
            ]
        # The device finds these points itself, as sending it their numbers would wait for it.
        order = arrays.xp.argsort((placed()[0] > first) * 1 + (placed()[1] < last) * 1, stable=True)
        return [order[i:j] for i, j in itertools.pairwise(ends)]

    for block in blocks_of(arrays, sample):
        inner = edges[(block.first < edges) & (edges < block.last)].tolist()
        for first, last in itertools.pairwise([block.first, *inner, block.last]):
            if found := groups(first, last):
                part = block.part(first, last)
                yield from ((part, group) for group in found)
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
    placed = arrays.put(np.ascontiguousarray(points))
    windows = np.broadcast_to(windows, (len(placed), 2))
    totals = arrays.zeros((len(placed), grid))
    for block, group in _visits(arrays, sample, windows, grid):
        totals[group] += measure(block.scores(placed[group])[:, None, :], block).sum(-1)
    return arrays.get(totals) / np.diff(windows)


def logistic_gradients(
    arrays: Arrays, sample: Sample, points: np.ndarray, windows: np.ndarray
) -> np.ndarray:
    """For each point, the gradient of the mean logistic loss over its window."""
    negated, totals = arrays.put(-points), arrays.zeros(points.shape)
    for block, group in _visits(arrays, sample, windows, 1):
        pulls = arrays.sigmoid(block.scores(negated[group]) * block.targets)
        pulls *= block.targets
        totals[group] -= block.combined(pulls)
    return arrays.get(totals) / np.diff(windows)


def plain(criterion: Criterion) -> Measure:
    return lambda scores, block: criterion.values(block.arrays, scores, block.targets)


def gaussian_errors(arrays: Arrays, sigmas: np.ndarray) -> Measure:
    """The exact 0-1 loss of N(w, sigma^2 I), for each sigma: Phi(-y <w, x> / (sigma |x|))."""
    factors = arrays.put(1 / (math.sqrt(2) * sigmas[:, None]))
    return lambda scores, block: arrays.erfc(block.margins(scores) * factors) / 2


def gaussian_draws(
    arrays: Arrays, criterion: Criterion, sigmas: np.ndarray, draws: int, rng: np.random.Generator
) -> Measure:
    """The mean loss of so many fresh draws from N(w, sigma^2 I) for each row, for each sigma.

    A draw's score is <w, x> + sigma |x| z, so one normal number z stands for a whole draw.
    """
    deviations, normals = arrays.put(sigmas[:, None]), arrays.normals(rng)

    def measure(scores: Array, block: Block) -> Array:
        rows, spread, total = block.last - block.first, deviations * block.norms, arrays.zeros((1,))
        most = max(1, arrays.cells // (len(scores) * len(sigmas) * rows))
        for done in range(0, draws, most):
            noise = normals((min(most, draws - done), 1, 1, rows))
            total = total + criterion.values(arrays, scores + spread * noise, block.targets).sum(0)
        return total / draws

    return measure
