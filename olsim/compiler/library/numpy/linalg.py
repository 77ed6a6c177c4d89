"""Products of vectors and matrices, and `np.linalg`, which calls NumPy's own LAPACK loops."""

import math
import re

import numpy as np
from numpy.linalg import _linalg, _umath_linalg

from olsim.compiler.analysis.types import FLOAT64, Array, Scalar
from olsim.compiler.codegen import calls, values
from olsim.compiler.codegen.arrays import elementwise, kernels, reductions
from olsim.compiler.codegen.arrays.views import View
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import (
    Axis,
    Numbers,
    has_adjacent_items,
    has_fixed_length,
    refuse,
    require,
)
from olsim.compiler.library.numpy.creation import uninitialised

_MISFIT = "the shapes of two matrices do not fit"
_FAILED = "a matrix is singular, or LAPACK fails on it"
_EPSILON = float(np.finfo(float).eps)


@primitive()
def _run(name: Value, signature: Value, *operands: Value) -> Value:
    """One of NumPy's loops over matrices. The first axis counts them, and outputs are last."""
    views, label = [View.of(operand) for operand in operands], str(values.known(name))
    ufunc = np.matmul if label == "matmul" else getattr(_umath_linalg, label)
    if ufunc is not np.matmul:
        kernels.HOMES[ufunc] = _umath_linalg.__name__
    extents = {}
    for letters, view in zip(re.findall(r"\((.*?)\)", ufunc.signature), views, strict=True):
        for letter, extent in zip(re.findall(r"\w+", letters), view.shape[1:], strict=True):
            extents.setdefault(letter, extent)
    steps = [view.strides[0] for view in views] + [s for view in views for s in view.strides[1:]]
    sizes = [views[-1].shape[0], *extents.values()]
    kernels.call_loop(ufunc, str(values.known(signature)), [v.data for v in views], sizes, steps)
    return values.NONE


def _matrices(a: Numbers, lead: tuple[int, ...]) -> Numbers:
    """As floats, with one axis for all the `lead` ones."""
    a = np.asarray(a, float)
    if len(lead) == 0:
        return a[None]
    spread = np.broadcast_to(a, lead + a.shape[-2:])
    if len(lead) == 1:
        return spread
    return np.ascontiguousarray(spread).reshape((math.prod(lead), *a.shape[-2:]))


def _lead_of(a: Numbers, b: Numbers) -> tuple[int, ...]:
    if a.ndim == 2 or b.ndim == 2:
        return a.shape[:-2] + b.shape[:-2]
    return (a[..., 0, 0] * b[..., 0, 0]).shape


def _shaped(results: Numbers, lead: tuple[int, ...]) -> Numbers:
    return results.reshape(lead + results.shape[1:]) if len(lead) else results[0]


@primitive(np.matmul, pure=True, lazy=True)
def _matmul(a: Value, b: Value, /) -> Value:
    def write(a: Value, b: Value) -> Value:
        kinds = [v.type for v in (a, b) if isinstance(v.type, Array) and v.type.ndim == 1]
        if len(kinds) == 2 and FLOAT64 in [kind.dtype for kind in kinds]:
            vectors = (elementwise.operand(value, FLOAT64) for value in (a, b))
            return Value(Scalar(FLOAT64), (reductions.dot(*vectors),))
        return calls.run(_product, a, b)

    return values.dispatch(write, [elementwise.as_array(a), elementwise.as_array(b)])


def _product(a: Numbers, b: Numbers) -> Numbers:
    if np.ndim(a) == 0 or np.ndim(b) == 0:
        raise ValueError
    require(a.shape[-1] == b.shape[-min(b.ndim, 2)], _MISFIT)
    dtype = np.result_type(a, b)
    # A vector needs no call of BLAS, unless the matrix is transposed.
    if b.ndim == 1 and (dtype.kind != "f" or has_adjacent_items(a)):
        return np.sum(a * b, -1, dtype)
    if a.ndim == 1 and (dtype.kind != "f" or has_adjacent_items(b)):
        return np.sum(a[:, None] * b, -2, dtype)
    if dtype.kind != "f":
        return np.sum(a[..., None] * b[..., None, :, :], -2, dtype)
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    lead = _lead_of(left, right)
    made = uninitialised((math.prod(lead), left.shape[-2], right.shape[-1]), float)
    _run("matmul", "dd->d", _matrices(left, lead), _matrices(right, lead), made)
    return _shaped(made[:, 0] if a.ndim == 1 else made[:, :, 0] if b.ndim == 1 else made, lead)


@primitive(np.dot, np.ndarray.dot, pure=True, lazy=True)
def _dot(a: Value, b: Value) -> Value:
    def write(a: Value, b: Value) -> Value:
        ranks = [getattr(v.type, "ndim", 0) for v in (a, b)]
        if not all(ranks):
            return calls.run(np.multiply, calls.run(np.asarray, a), calls.run(np.asarray, b))
        if ranks[1] > 2:
            raise values.Unsupported("compiled code has no dot with a stack of matrices; use @")
        return _matmul(a, b)

    return values.dispatch(write, [elementwise.as_array(a), elementwise.as_array(b)])


@compiles(np.linalg.multi_dot, pure=True)
def _multi_dot(arrays: tuple[Numbers, ...]) -> Numbers:
    if not has_fixed_length(arrays):
        refuse("compiled code has multi_dot for a list that is written in the call; use @")
    rest = tuple(arrays)[1:]
    return arrays[0] @ (_multi_dot(rest) if len(rest) > 1 else rest[0])


@compiles(np.inner, pure=True)
def _inner(a: Numbers, b: Numbers, /) -> Numbers:
    return np.dot(a, np.transpose(b) if np.ndim(b) else b)


@compiles(np.vdot, pure=True)
def _vdot(a: Numbers, b: Numbers, /) -> float:
    return np.ravel(a) @ np.ravel(b)


@primitive(np.outer, pure=True)
def _outer(a: Value, b: Value) -> Value:
    """Written here so that it stays lazy, and `A += np.outer(x, x)` is one loop."""
    column = calls.run(np.expand_dims, calls.run(np.ravel, a), values.const(1))
    return calls.run(np.multiply, column, calls.run(np.ravel, b))


@compiles(np.kron, pure=True)
def _kron(a: Numbers, b: Numbers) -> Numbers:
    if a.ndim == 1 and b.ndim == 1:
        return np.outer(a, b).ravel()
    if a.ndim != 2 or b.ndim != 2:
        refuse("compiled code has kron of two vectors, or of two matrices")
    blocks = a[:, None, :, None] * b[None, :, None, :]
    return blocks.reshape(a.shape[0] * b.shape[0], a.shape[1] * b.shape[1])


@primitive(np.linalg.norm, pure=True, lazy=True)
def _norm(
    x: Value,
    ord: Value = values.NONE,
    axis: Value = values.NONE,
    keepdims: Value = values.const(False),
) -> Value:
    plain = ord.type == axis.type == values.NONE.type and keepdims == values.const(False)
    if plain and isinstance(x.type, Array) and x.type.ndim == 1:
        x = elementwise.operand(x, FLOAT64).value
        return calls.run(np.sqrt, _matmul(x, x))
    return calls.run(_any_norm, x, ord, axis, keepdims)


def _any_norm(x: Numbers, ord: float | str | None, axis: Axis, keepdims: bool) -> Numbers:
    x = np.asarray(x, float)
    of_matrix = x.ndim == 2 if axis is None else isinstance(axis, tuple)
    if ord is None or (of_matrix and ord == "fro"):
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    if of_matrix:
        if axis is not None or keepdims:
            refuse("compiled code has this norm for one matrix only")
        if ord == "nuc":
            return np.linalg.svdvals(x).sum()
        require(abs(ord) == 1 or abs(ord) == 2 or abs(ord) == np.inf, "a matrix has no such norm")
        sizes = (
            np.linalg.svdvals(x)
            if abs(ord) == 2
            else np.abs(x).sum(0)
            if abs(ord) == 1
            else np.abs(x).sum(1)
        )
        return sizes.max() if ord > 0 else sizes.min()
    if axis is None and x.ndim != 1:
        raise ValueError
    if ord == np.inf:
        return np.max(np.abs(x), axis, keepdims=keepdims)
    if ord == -np.inf:
        return np.min(np.abs(x), axis, keepdims=keepdims)
    if ord == 0:
        return np.sum(x != 0, axis, float, keepdims=keepdims)
    if ord == 1:
        return np.sum(np.abs(x), axis, keepdims=keepdims)
    if ord == 2:
        return np.sqrt(np.sum(x * x, axis, keepdims=keepdims))
    return np.sum(np.abs(x) ** ord, axis, keepdims=keepdims) ** (1 / ord)


def _stacked(a: Numbers, square: bool = True) -> tuple[Numbers, tuple[int, ...]]:
    a = np.asarray(a)
    if a.ndim < 2:
        raise ValueError
    require(
        a.size > 0 and (not square or a.shape[-1] == a.shape[-2]), "a matrix is empty or not square"
    )
    return _matrices(a, a.shape[:-2]), a.shape[:-2]


def _checked(results: Numbers, lead: tuple[int, ...]) -> Numbers:
    """Where NumPy would raise, its loop leaves NaN."""
    require(not np.isnan(results).any(), _FAILED)
    return _shaped(results, lead)


def _same_shape(name: str, a: Numbers) -> Numbers:
    stack, lead = _stacked(a)
    made = uninitialised(stack.shape, float)
    _run(name, "d->d", stack, made)
    return _checked(made, lead)


@compiles(np.linalg.inv, pure=True)
def _inv(a: Numbers) -> Numbers:
    return _same_shape("inv", a)


@compiles(np.linalg.cholesky, pure=True)
def _cholesky(a: Numbers, /, *, upper: bool = False) -> Numbers:
    return _same_shape("cholesky_up", a) if upper else _same_shape("cholesky_lo", a)


@compiles(np.linalg.solve, pure=True)
def _solve(a: Numbers, b: Numbers) -> Numbers:
    a, b = np.asarray(a), np.asarray(b)
    sides = b[:, None] if b.ndim == 1 else b
    require(
        a.ndim > 1 and a.shape[-1] == a.shape[-2] == sides.shape[-2] and sides.size > 0, _MISFIT
    )
    lead = _lead_of(a, sides)
    made = uninitialised((math.prod(lead), *sides.shape[-2:]), float)
    _run("solve", "dd->d", _matrices(a, lead), _matrices(sides, lead), made)
    return _checked(made[:, :, 0].copy() if b.ndim == 1 else made, lead)


@compiles(np.linalg.det, pure=True)
def _det(a: Numbers) -> Numbers:
    stack, lead = _stacked(a)
    made = uninitialised(len(stack), float)
    _run("det", "d->d", stack, made)
    return _shaped(made, lead)


@compiles(np.linalg.slogdet, pure=True)
def _slogdet(a: Numbers) -> tuple[Numbers, Numbers]:
    stack, lead = _stacked(a)
    signs, logs = uninitialised(len(stack), float), uninitialised(len(stack), float)
    _run("slogdet", "d->dd", stack, signs, logs)
    return _linalg.SlogdetResult(_shaped(signs, lead), _shaped(logs, lead))


def _triangle(name: str, UPLO: str) -> str:
    if UPLO not in ("L", "U"):
        raise ValueError
    return name + ("_lo" if UPLO == "L" else "_up")


@compiles(np.linalg.eigh, pure=True)
def _eigh(a: Numbers, UPLO: str = "L") -> tuple[Numbers, Numbers]:
    stack, lead = _stacked(a)
    roots, vectors = uninitialised(stack.shape[:2], float), uninitialised(stack.shape, float)
    _run(_triangle("eigh", UPLO), "d->dd", stack, roots, vectors)
    return _linalg.EighResult(_checked(roots, lead), _checked(vectors, lead))


@compiles(np.linalg.eigvalsh, pure=True)
def _eigvalsh(a: Numbers, UPLO: str = "L") -> Numbers:
    stack, lead = _stacked(a)
    roots = uninitialised(stack.shape[:2], float)
    _run(_triangle("eigvalsh", UPLO), "d->d", stack, roots)
    return _checked(roots, lead)


# Later versions of NumPy give complex eigenvalues even where all are real.
_REAL_ROOTS = np.linalg.eigvals(np.eye(1)).dtype.kind == "f"


def _real(pairs: Numbers, lead: tuple[int, ...]) -> Numbers:
    if not _REAL_ROOTS:
        refuse("its eigenvalues are complex numbers; use eigh or eigvalsh")
    require(np.all(pairs[..., 1] == 0), "an eigenvalue is complex; use eigh or eigvalsh")
    return _checked(pairs[..., 0].copy(), lead)


@compiles(np.linalg.eig, pure=True)
def _eig(a: Numbers) -> tuple[Numbers, Numbers]:
    stack, lead = _stacked(a)
    require(np.isfinite(stack).all(), _FAILED)
    roots, vectors = np.zeros((*stack.shape[:2], 2)), np.zeros((*stack.shape, 2))
    _run("eig", "d->DD", stack, roots[..., 0], vectors[..., 0])
    return _linalg.EigResult(_real(roots, lead), _real(vectors, lead))


@compiles(np.linalg.eigvals, pure=True)
def _eigvals(a: Numbers) -> Numbers:
    stack, lead = _stacked(a)
    require(np.isfinite(stack).all(), _FAILED)
    roots = np.zeros((*stack.shape[:2], 2))
    _run("eigvals", "d->D", stack, roots[..., 0])
    return _real(roots, lead)


@compiles(np.linalg.svd, pure=True)
def _svd(a: Numbers, full_matrices: bool = True, compute_uv: bool = True) -> tuple[Numbers, ...]:
    stack, lead = _stacked(a, False)
    require(np.isfinite(stack).all(), _FAILED)
    count, rows, columns = stack.shape
    least = min(rows, columns)
    sizes = uninitialised((count, least), float)
    if not compute_uv:
        _run("svd", "d->d", stack, sizes)
        return _checked(sizes, lead)
    u = uninitialised((count, rows, rows if full_matrices else least), float)
    v = uninitialised((count, columns if full_matrices else least, columns), float)
    _run("svd_f" if full_matrices else "svd_s", "d->ddd", stack, u, sizes, v)
    return _linalg.SVDResult(_shaped(u, lead), _checked(sizes, lead), _shaped(v, lead))


@compiles(np.linalg.svdvals, pure=True)
def _svdvals(x: Numbers, /) -> Numbers:
    return np.linalg.svd(x, compute_uv=False)


@compiles(np.linalg.pinv, pure=True)
def _pinv(a: Numbers, rcond: float | None = None) -> Numbers:
    u, sizes, v = np.linalg.svd(a, full_matrices=False)
    cutoff = (1e-15 if rcond is None else rcond) * sizes.max(-1, keepdims=True)
    inverted = np.where(sizes > cutoff, 1 / sizes, 0.0)
    return np.swapaxes(v, -1, -2) @ (inverted[..., None] * np.swapaxes(u, -1, -2))


@compiles(np.linalg.matrix_rank, pure=True)
def _matrix_rank(A: Numbers, tol: float | None = None) -> Numbers:
    sizes = np.linalg.svdvals(A)
    cutoff = (
        sizes.max(-1, keepdims=True) * (max(np.shape(A)[-2:]) * _EPSILON) if tol is None else tol
    )
    return np.count_nonzero(sizes > cutoff, -1)


@compiles(np.linalg.cond, pure=True)
def _cond(x: Numbers, p: float | str | None = None) -> Numbers:
    if p is None or p == 2 or p == -2:
        sizes = np.linalg.svdvals(x).T
        ratio = sizes[-1] / sizes[0] if p == -2 else sizes[0] / sizes[-1]
        return (
            np.where(ratio != ratio, np.inf, ratio).T
            if np.ndim(ratio)
            else np.where(ratio != ratio, np.inf, ratio)
        )
    return np.linalg.norm(x, p) * np.linalg.norm(np.linalg.inv(x), p)


@compiles(np.linalg.matrix_power, pure=True)
def _matrix_power(a: Numbers, n: int) -> Numbers:
    if a.ndim != 2 or a.dtype.kind != "f":
        refuse("compiled code has powers of one matrix of floats")
    require(len(a) == a.shape[1], _MISFIT)
    if n == 1:
        return a
    square, power, left = np.linalg.inv(a) if n < 0 else a, np.eye(len(a)), abs(range(n).stop)
    require(np.isfinite(square).all(), _FAILED)
    while left:
        power, left = power @ square if left & 1 else power, left >> 1
        square = square @ square if left else square
    return power


@compiles(np.linalg.lstsq, pure=True)
def _lstsq(a: Numbers, b: Numbers, rcond: float | None = None) -> tuple[Numbers, ...]:
    a, b = np.asarray(a, float), np.asarray(b, float)
    sides = b[:, None] if b.ndim == 1 else b
    (rows, columns), (length, count) = a.shape, sides.shape
    require(rows == length and a.size > 0 and count > 0, _MISFIT)
    require(np.isfinite(a).all() and np.isfinite(b).all(), _FAILED)
    cutoff = np.full(1, _EPSILON * max(rows, columns) if rcond is None else float(rcond))
    x, misses = np.zeros((1, columns, count)), np.zeros((1, count))
    rank, sizes = np.zeros(1, np.intc), np.zeros((1, min(rows, columns)))
    _run("lstsq", "ddd->ddid", a[None], sides[None], cutoff, x, misses, rank, sizes)
    solution = _checked(x[:, :, 0].copy() if b.ndim == 1 else x, ())
    return solution, misses[0, : count * (rank[0] == columns and rows > columns)], rank[0], sizes[0]


@compiles(np.linalg.qr, pure=True)
def _qr(a: Numbers, mode: str = "reduced") -> tuple[Numbers, Numbers]:
    if mode not in ("reduced", "r"):
        refuse("compiled code has the modes 'reduced' and 'r' of qr")
    stack, lead = _stacked(a, False)
    packed, least = stack.copy(), min(stack.shape[1:])
    scales = uninitialised((len(stack), least), float)
    _run("qr_r_raw", "d->d", packed, scales)
    r = _checked(np.triu(packed[:, :least]), lead)
    if mode == "r":
        return r
    q = uninitialised((*stack.shape[:2], least), float)
    _run("qr_reduced", "dd->d", packed, scales, q)
    return _linalg.QRResult(_checked(q, lead), r)
