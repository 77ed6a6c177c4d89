"""Linear algebra on rows of features, dense or sparse, and what it costs."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # its parts load on first use

from olsim.errors import InputError

Matrix = Any
"""A float64 array of two dimensions, or a SciPy CSR matrix. It is never written to."""

# Work is counted in multiplications within a product of dense matrices.
CHEAP = 2e9
MOST_PER_SYSTEM = 6e10
_BLOCK_ENTRIES = 2**20
_MOST_DENSE_ENTRIES = 2**25
_RARE = 3  # entries in a column


def is_sparse(rows: Matrix) -> bool:
    return not isinstance(rows, np.ndarray)


def as_rows(features: Matrix) -> Matrix:
    if hasattr(features, "tocsr"):
        return scipy.sparse.csr_array(features, dtype=float)
    return np.asarray(features, dtype=float)


def checked(features: Matrix, targets: np.ndarray) -> tuple[Matrix, np.ndarray]:
    rows, targets = as_rows(features), np.asarray(targets, dtype=float)
    if rows.ndim != 2 or targets.shape != rows.shape[:1]:
        raise InputError(
            f"The features have the shape {rows.shape} and the targets {targets.shape}. "
            "Give a row of features and one target for each round."
        )
    with np.errstate(all="ignore"):
        finite = np.isfinite(rows @ np.ones(rows.shape[1]) + targets)
    if not finite.all():
        raise InputError(
            f"Round {finite.argmin() + 1} has a feature or target that is missing or infinite, "
            "so no best point can be found. Fill in that row, or leave it out."
        )
    return rows, targets


def dense(rows: Matrix) -> np.ndarray:
    return rows.toarray() if is_sparse(rows) else rows


def used_columns(rows: Matrix) -> np.ndarray:
    if is_sparse(rows):
        used = np.zeros(rows.shape[1], bool)
        used[rows.indices if rows.data.all() else rows.indices[rows.data != 0.0]] = True
        return np.flatnonzero(used)
    return np.flatnonzero(rows.any(axis=0))


def keep_columns(rows: Matrix, columns: np.ndarray) -> Matrix:
    """These columns, as a dense array wherever that is the faster form."""
    if len(columns) < rows.shape[1]:
        rows = rows[:, columns]
    entries = rows.shape[0] * rows.shape[1]
    if is_sparse(rows) and entries <= min(max(25 * rows.nnz, 2**16), _MOST_DENSE_ENTRIES):
        return rows.toarray()
    return rows


def norms(rows: Matrix, axis: int) -> np.ndarray:
    """The norm of each column (axis 0) or row (axis 1)."""
    if is_sparse(rows):
        # `power` is far quicker, but would tidy other matrices in place.
        squares = rows.power(2) if rows.has_canonical_format else rows.multiply(rows)
        return np.sqrt(squares.sum(axis=axis))
    return np.sqrt(np.einsum("ij,ij->" + "ji"[axis], rows, rows))


def largest(rows: Matrix, axis: int) -> np.ndarray:
    """The largest absolute entry of each column (axis 0) or row (axis 1)."""
    if is_sparse(rows):
        return abs(rows).max(axis=axis).toarray().ravel()
    return np.maximum(rows.max(axis=axis, initial=0.0), -rows.min(axis=axis, initial=0.0))


def row_blocks(rows: int, columns: int) -> list[slice]:
    """Blocks that fit the cache. With no rows there is an empty one."""
    size = max(2**16 // max(columns, 1), 64)
    return [slice(first, first + size) for first in range(0, max(rows, 1), size)]


def inverse_or_zero(sizes: np.ndarray) -> np.ndarray:
    return np.divide(1.0, sizes, out=np.zeros(len(sizes)), where=sizes > 0.0)


def scale_rows(rows: Matrix, factors: np.ndarray) -> Matrix:
    return scipy.sparse.diags_array(factors) @ rows if is_sparse(rows) else rows * factors[:, None]


def scale_columns(rows: Matrix, factors: np.ndarray) -> Matrix:
    return rows @ scipy.sparse.diags_array(factors) if is_sparse(rows) else rows * factors


def gram(rows: Matrix, weights: np.ndarray | None = None) -> np.ndarray:
    """X' diag(weights) X, for weights that are not negative."""
    if weights is None:
        return dense(rows.T @ rows)
    if is_sparse(rows):
        return (rows.T @ scale_rows(rows, weights)).toarray()
    n, d = rows.shape
    total = np.zeros((d, d))
    # Subnormal products are a hundred times slower, and add nothing.
    roots = np.sqrt(np.where(weights > 1e-100 * weights.max(initial=0.0), weights, 0.0))
    size = max(_BLOCK_ENTRIES // max(d, 1), 2048)
    for first in range(0, n, size):
        block = rows[first : first + size] * roots[first : first + size, None]
        total += block.T @ block
    return total


def row_products(rows: Matrix) -> Callable[[np.ndarray], np.ndarray]:
    """A function that multiplies by X X', for many uses.

    Most columns of wide sparse rows are rare. Their part of X X' is no larger than they are, so it
    is formed once, and the vector between the other two products then fits the cache.
    """
    if not is_sparse(rows):
        return lambda weights: rows @ (rows.T @ weights)
    is_rare = np.bincount(rows.indices, minlength=rows.shape[1]) <= _RARE
    rare, common = (rows[:, np.flatnonzero(which)] for which in (is_rare, ~is_rare))
    formed, columns = rare @ rare.T, common.T
    return lambda weights: formed @ weights + common @ (columns @ weights)


def system_cost(rows: Matrix) -> float:
    """The work of forming and factoring one weighted Gram matrix."""
    n, d = rows.shape
    if is_sparse(rows):
        counts = np.bincount(rows.indices) if rows.format == "csc" else np.diff(rows.indptr)
        return 200.0 * float(np.square(counts, dtype=float).sum()) + d**3
    return float(n) * d * (d + 100) + d**3


def pass_cost(rows: Matrix) -> float:
    """The work of one step of a gradient method."""
    stored = 4 * rows.nnz if is_sparse(rows) else rows.size
    return 50.0 * stored + 1500.0 * sum(rows.shape) + 4e6


def factor(matrix: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A solver for a positive semidefinite system, which may be singular or badly scaled."""
    scale = inverse_or_zero(np.sqrt(np.maximum(matrix.diagonal(), 0.0)))
    scaled = matrix * scale * scale[:, None]
    for ridge in (1e-14, 1e-12, 1e-9, 1e-4):
        np.fill_diagonal(scaled, 1.0 + ridge)
        lower, failed = scipy.linalg.lapack.dpotrf(scaled.T, lower=True, clean=False)
        if not failed:
            return lambda b: scale * scipy.linalg.lapack.dpotrs(lower, scale * b, lower=True)[0]
    return np.zeros_like


def eigenvalues_exceed(matrix: np.ndarray, least: float) -> bool:
    """Whether those of a Gram matrix do, once it is scaled to a unit diagonal."""
    scale = inverse_or_zero(np.sqrt(matrix.diagonal()))
    scaled = matrix * scale * scale[:, None]
    np.fill_diagonal(scaled, scaled.diagonal() - least)
    return bool(np.isfinite(scaled).all()) and not scipy.linalg.lapack.dpotrf(scaled.T)[1]


def split_directions(rows: Matrix) -> tuple[np.ndarray | None, np.ndarray]:
    """Directions whose scores are nearly orthonormal, and an orthonormal basis of the null space.

    The first is None if the columns will do as they are.
    """
    n, d = rows.shape
    products = gram(rows, np.ones(n))
    sizes = np.sqrt(products.diagonal())
    scale = 1.0 / np.where(sizes > 0.0, sizes, 1.0)
    products = products * scale * scale[:, None]
    if not scipy.linalg.lapack.dpotrf(products - 1e-4 * np.eye(d))[1]:
        return None, np.zeros((d, 0))
    values, vectors = np.linalg.eigh(products)
    vectors *= scale[:, None]
    clear = values > 1e-9 * max(values[-1], 1.0)
    basis, faint = vectors[:, clear] / np.sqrt(values[clear]), vectors[:, ~clear]
    if faint.size and n * faint.shape[1] <= _MOST_DENSE_ENTRIES:
        # A Gram matrix keeps only half the digits, so measure the faint directions on the rows.
        faint -= basis @ (basis.T @ (rows.T @ (rows @ faint)))
        _, singular, turn = np.linalg.svd(np.linalg.qr(rows @ faint, mode="r"))
        faint = faint @ turn.T
        rank = int((singular > 1e-13).sum())
        basis = np.hstack([basis, faint[:, :rank] / singular[:rank]])
        faint = faint[:, rank:]
    return basis, np.linalg.qr(faint)[0]


def row_space(rows: Matrix) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Wide rows in an orthonormal basis of their span, and the map from there back to points."""
    sizes = norms(rows, axis=1)
    scale = inverse_or_zero(sizes)
    if not is_sparse(rows):
        basis, triangle, _ = scipy.linalg.qr(rows.T * scale, mode="economic", pivoting=True)
        basis = basis[:, np.abs(triangle.diagonal()) > 1e-14]
        return rows @ basis, lambda v: basis @ v
    values, vectors = np.linalg.eigh((rows @ rows.T).toarray() * scale * scale[:, None])
    clear = values > 1e-13 * values[-1]
    roots, vectors = np.sqrt(values[clear]), vectors[:, clear]
    return sizes[:, None] * vectors * roots, lambda v: rows.T @ (scale * (vectors @ (v / roots)))


def row_space_cost(rows: Matrix) -> float:
    n, d = rows.shape
    return 4.0 * n**3 + (system_cost(rows.T) - n**3 if is_sparse(rows) else 8.0 * n * n * d)
