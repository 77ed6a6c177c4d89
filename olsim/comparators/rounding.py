"""Products of matrices, each with a bound on its rounding error."""

import math

import numpy as np
import scipy

from olsim.comparators.matrices import Matrix, is_sparse, largest, row_blocks, scale_columns

EPS = float(np.finfo(float).eps)
# Terms over their sum, beyond which a score is worked out again: in general, and by chance.
_MOST_CANCELLED, _MOST_BY_CHANCE = 1e3, 1e6


def scores(rows: Matrix, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """rows @ point and its errors. It keeps its leading digits even where large terms cancel."""
    values, sizes = rows @ point, terms(rows, point)
    errors = sizes * EPS * (np.diff(rows.indptr) if is_sparse(rows) else rows.shape[1])
    left = np.abs(values)
    most = _MOST_CANCELLED if sizes.sum() > 100.0 * left.sum() else _MOST_BY_CHANCE
    cancelled = np.flatnonzero((sizes > most * left) & np.isfinite(sizes))
    width = 1 if is_sparse(rows) else rows.shape[1]
    for block in row_blocks(len(cancelled), width) if cancelled.size else ():
        some = cancelled[block]
        values[some], errors[some] = (part[:, 0] for part in product(rows[some], point[:, None]))
    return values, errors


def exact_scores(rows: Matrix, point: np.ndarray) -> np.ndarray:
    """As `scores`, but terms that cancel beyond twice the precision of floats are added exactly."""
    values, errors = scores(rows, point)
    for i in np.flatnonzero(np.isfinite(errors) & (errors > 1e-6 * np.abs(values))):
        if is_sparse(rows):
            held = slice(rows.indptr[i], rows.indptr[i + 1])
            values[i] = math.fsum(rows.data[held] * point[rows.indices[held]])
        else:
            values[i] = math.fsum(rows[i] * point)
    return values


def terms(rows: Matrix, point: np.ndarray) -> np.ndarray:
    """The sum of the absolute terms of each row's score."""
    if is_sparse(rows):
        return abs(rows) @ np.abs(point)
    return np.concatenate([np.abs(rows[some]) @ np.abs(point) for some in row_blocks(*rows.shape)])


def column_sums(rows: Matrix, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """rows.T @ weights and its errors, which allow for a few roundings in each weight."""
    n, d = rows.shape
    if is_sparse(rows):
        counts = np.bincount(rows.indices, minlength=d)
        return rows.T @ weights, (abs(rows).T @ np.abs(weights)) * EPS * (counts / 2 + 4)
    # In blocks, the error grows as the root of the number of rows.
    sums, sizes, length = np.zeros(d), np.zeros(d), max(math.isqrt(n), 256)
    for first in range(0, n, length):
        block, some = rows[first : first + length], weights[first : first + length]
        sums += some @ block
        sizes += np.abs(some) @ np.abs(block)
    return sums, sizes * EPS * ((min(length, n) + n / length) / 2 + 4)


def product(rows: Matrix, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """rows @ columns in nearly twice the precision of floats, and its errors.

    Both are cut into slices so short that their leading products are exact (Ozaki's scheme).
    """
    balance = power_of_two(largest(columns, axis=1))
    rows = scale_columns(rows, np.where(columns.any(axis=1), balance, 0.0))
    columns = columns / balance[:, None]
    count = max(int(np.diff(rows.indptr).max(initial=1)) if is_sparse(rows) else len(columns), 1)
    bits = (51 - count.bit_length()) // 2
    heights, widths = power_of_two(largest(rows, axis=1)), power_of_two(largest(columns, axis=0))
    b1, b2, b3 = _slices(columns / widths, bits)
    if is_sparse(rows):
        parts = _slices(rows.data / np.repeat(heights, np.diff(rows.indptr)), bits)
        a1, a2, a3 = (
            scipy.sparse.csr_array((p, rows.indices, rows.indptr), rows.shape) for p in parts
        )
    else:
        a1, a2, a3 = _slices(rows / heights[:, None], bits)
    values = (a1 @ b1 + (a1 @ b2 + a2 @ b1)) + (a1 @ b3 + a2 @ (b2 + b3) + a3 @ (columns / widths))
    errors = EPS * (np.abs(values) + 2 * count * (count + 4) * 4.0**-bits)
    return values * heights[:, None] * widths, errors * heights[:, None] * widths


def power_of_two(sizes: np.ndarray) -> np.ndarray:
    """The next one above each size. Scaling by it is exact."""
    return np.ldexp(1.0, np.clip(np.frexp(sizes)[1], -1000, 1023))


def _slices(values: np.ndarray, bits: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For values up to 1: their first bits, their next bits, and the rest."""
    first = np.rint(values * 2.0**bits) / 2.0**bits
    second = np.rint((values - first) * 4.0**bits) / 4.0**bits
    return first, second, values - first - second
