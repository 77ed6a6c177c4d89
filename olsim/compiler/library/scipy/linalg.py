"""The solvers of `scipy.linalg`, by NumPy's. They differ only in rounding."""

import numpy as np
from scipy import linalg

from olsim.compiler.codegen.registry import compiles
from olsim.compiler.library.basics import Numbers, refuse, require

# Some versions of SciPy leave the matrix's own numbers in the other triangle of a factor, and some
# give `lower` back as an array.
_FACTOR, _LOWER = linalg.cho_factor(np.eye(2) + 1)
_LEAVES_ZEROS, _GIVES_ARRAY = not _FACTOR[1, 0], isinstance(_LOWER, np.ndarray)


def _finite(a: Numbers) -> Numbers:
    a = np.asarray(a, float)
    if a.ndim > 2:
        refuse("compiled code gives scipy.linalg one matrix at a time; use np.linalg")
    require(np.isfinite(a).all(), "it gives inf or NaN to scipy.linalg")
    return a


@compiles(linalg.inv, pure=True)
def _inv(a: Numbers) -> Numbers:
    return np.linalg.inv(_finite(a))


@compiles(linalg.cholesky, pure=True)
def _cholesky(a: Numbers, lower: bool = False) -> Numbers:
    return np.linalg.cholesky(_finite(a), upper=not lower)


@compiles(linalg.cho_factor, pure=True)
def _cho_factor(a: Numbers, lower: bool = False) -> tuple[Numbers, bool]:
    factor = linalg.cholesky(a, lower)
    if not _LEAVES_ZEROS:
        factor += np.triu(_finite(a), 1) if lower else np.tril(_finite(a), -1)
    return factor, np.asarray(lower) if _GIVES_ARRAY else lower


@compiles(linalg.solve_triangular, pure=True)
def _solve_triangular(a: Numbers, b: Numbers, trans: int | str = 0, lower: bool = False) -> Numbers:
    a, x = _finite(a), _finite(b).copy()
    require(trans in (0, 1, 2, "N", "T", "C"), "there is no such 'trans'")
    if trans not in (0, "N"):
        a, lower = a.T, not lower
    require(a.shape == (len(x), len(x)) and np.diagonal(a).all(), "a matrix is singular")
    for i in range(len(x)) if lower else range(len(x) - 1, -1, -1):
        solved = slice(0, i) if lower else slice(i + 1, len(x))
        x[i] = (x[i] - a[i, solved] @ x[solved]) / a[i, i]
    return x


@compiles(linalg.cho_solve, pure=True)
def _cho_solve(c_and_lower: tuple[Numbers, bool], b: Numbers) -> Numbers:
    factor, lower = c_and_lower
    factor = factor if lower else factor.T
    return linalg.solve_triangular(factor.T, linalg.solve_triangular(factor, b, lower=True))


@compiles(linalg.solve, pure=True)
def _solve(a: Numbers, b: Numbers, *, assume_a: str | None = None) -> Numbers:
    if assume_a == "pos":
        return linalg.cho_solve((linalg.cholesky(a), False), b)
    if assume_a not in (None, "gen"):
        refuse("compiled code has assume_a for 'gen' and 'pos' only")
    return np.linalg.solve(_finite(a), _finite(b))


@compiles(linalg.norm, pure=True)
def _norm(a: Numbers, ord: float | str | None = None, axis: int | None = None) -> Numbers:
    found = np.linalg.norm(_finite(a), ord, axis)
    require(np.isfinite(found).all(), "a norm overflows")  # SciPy's scales its vector first.
    by_blas = np.ndim(a) == 1 and axis is None and ord in (None, 2) and len(a) > 0
    return float(found) if by_blas else found
