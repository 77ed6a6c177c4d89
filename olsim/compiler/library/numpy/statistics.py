"""Reductions and running totals."""

from collections.abc import Callable

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import BOOL8, FLOAT64, Array
from olsim.compiler.codegen import calls, values
from olsim.compiler.codegen.arrays import elementwise, reductions
from olsim.compiler.codegen.arrays.views import product
from olsim.compiler.codegen.registry import compiles, primitive, unchecked
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import (
    ABSENT,
    Axis,
    Numbers,
    axes_of,
    dtype_of,
    refuse,
    require,
    with_array,
)
from olsim.compiler.library.numpy.arrays import at_axis, from_rows, rows_along

_NO = values.const(False)


def _reduced(ufunc: np.ufunc, a: Value, axis: Value, dtype: Value, keepdims: Value) -> Value:
    def write(a: Value) -> Value:
        own = np.dtype(elementwise.weak_dtype(a.type))
        result = (
            ufunc.reduce(np.zeros(1, own)).dtype if dtype.type == types.NONE else dtype_of(dtype)
        )
        source = elementwise.operand(a, result, wraps=True)
        axes = axes_of(axis, len(source.shape))
        if not isinstance(a.type, Array):
            return source.value
        return reductions.reduced(ufunc, source, axes, bool(values.known(keepdims, "keepdims")))

    return with_array(a, write)


def _total(ufunc: np.ufunc) -> Callable[..., Value]:
    def write(
        a: Value, axis: Value = values.NONE, dtype: Value = values.NONE, *, keepdims: Value = _NO
    ) -> Value:
        return _reduced(ufunc, a, axis, dtype, keepdims)

    return write


def _extreme(ufunc: np.ufunc) -> Callable[..., Value]:
    def write(
        a: Value, axis: Value = values.NONE, *, keepdims: Value = _NO, initial: Value | None = None
    ) -> Value:
        if initial:
            return calls.run(_with_initial, values.const(ufunc), a, axis, keepdims, initial)
        return _reduced(ufunc, a, axis, values.NONE, keepdims)

    return write


def _with_initial(
    ufunc: np.ufunc, a: Numbers, axis: Axis, keepdims: bool, initial: float
) -> Numbers:
    a = np.asarray(a)
    start = a.dtype.type(initial)
    if axis is None and not keepdims and a.size == 0:
        return start
    return ufunc(ufunc.reduce(a, axis, keepdims=keepdims), start)


primitive(np.sum, np.ndarray.sum, pure=True, lazy=True)(_total(np.add))
primitive(np.prod, np.ndarray.prod, pure=True, lazy=True)(_total(np.multiply))
primitive(np.min, np.amin, np.ndarray.min, pure=True, lazy=True)(_extreme(np.minimum))
primitive(np.max, np.amax, np.ndarray.max, pure=True, lazy=True)(_extreme(np.maximum))


@primitive(np.any, np.ndarray.any, pure=True, lazy=True)
def _any(a: Value, axis: Value = values.NONE, *, keepdims: Value = _NO) -> Value:
    return _reduced(np.logical_or, a, axis, values.const(BOOL8), keepdims)


@primitive(np.all, np.ndarray.all, pure=True, lazy=True)
def _all(a: Value, axis: Value = values.NONE, *, keepdims: Value = _NO) -> Value:
    failing = calls.run(np.any, calls.run(np.logical_not, a), axis, keepdims=keepdims)
    return calls.run(np.logical_not, failing)


@primitive(np.mean, np.ndarray.mean, pure=True, lazy=True)
def _mean(a: Value, axis: Value = values.NONE, *, keepdims: Value = _NO) -> Value:
    def write(a: Value) -> Value:
        shape = elementwise.operand(a, FLOAT64).shape
        count = values.whole(product([shape[i] for i in axes_of(axis, len(shape))]))
        return calls.run(
            np.divide, _reduced(np.add, a, axis, values.const(FLOAT64), keepdims), count
        )

    return with_array(a, write)


@primitive(np.ufunc.reduce, pure=True, lazy=True)
def _reduce(
    ufunc: Value, array: Value, axis: Value = values.const(0), *, keepdims: Value = _NO
) -> Value:
    if values.known(ufunc) in reductions.FOLDS:
        return _reduced(values.known(ufunc), array, axis, values.NONE, keepdims)
    return calls.run(by_lines, values.const(_reduce_line), array, axis, keepdims, ufunc)


def _reduce_line(line: Numbers, ufunc: np.ufunc) -> float:
    total = line[0]
    for item in line[1:]:
        total = ufunc(total, item)
    return ufunc(total, total).dtype.type(total)


def by_lines(
    reduce: Callable[..., float], a: Numbers, axis: Axis, keepdims: bool, *arguments: object
) -> Numbers:
    """Applies a reduction of vectors along one axis, or to all the items."""
    a = np.asarray(a)
    if axis is None or a.ndim == 1:
        require(axis is None or axis == 0 or axis == -1, "an axis is out of range")
        found = reduce(a if a.ndim == 1 else np.ravel(a), *arguments)
        return np.full((1,) * a.ndim, found) if keepdims else found
    rows = rows_along(a, axis)
    first = reduce(rows[0], *arguments)
    results = np.full(len(rows), first)
    for i in range(1, len(rows)):
        results[i] = reduce(rows[i], *arguments)
    return from_rows(results[:, None] if keepdims else results, a, axis)


@primitive()
def _place_of_extreme(line: Value, ufunc: Value) -> Value:
    return reductions.position_of_extreme(values.known(ufunc), line)


@compiles(np.argmin, np.ndarray.argmin, pure=True)
def _argmin(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    return by_lines(_place_of_extreme, a, axis, keepdims, np.minimum)


@compiles(np.argmax, np.ndarray.argmax, pure=True)
def _argmax(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    return by_lines(_place_of_extreme, a, axis, keepdims, np.maximum)


@compiles(np.count_nonzero, pure=True)
def _count_nonzero(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    return np.sum(np.not_equal(a, 0), axis, keepdims=keepdims)


@compiles(np.var, np.ndarray.var, pure=True)
def _var(a: Numbers, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Numbers:
    a = np.asarray(a)
    centre = a.mean() if axis is None else a.mean(axis, keepdims=True)
    count = a.size if axis is None else a.shape[axis]
    return np.sum(np.square(a - centre), axis, keepdims=keepdims) / max(count - ddof, 0)


@compiles(np.std, np.ndarray.std, pure=True)
def _std(a: Numbers, axis: Axis = None, *, ddof: int = 0, keepdims: bool = False) -> Numbers:
    return np.sqrt(np.var(a, axis, ddof=ddof, keepdims=keepdims))


@compiles(np.ptp, pure=True)
def _ptp(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    return np.max(a, axis, keepdims=keepdims) - np.min(a, axis, keepdims=keepdims)


@compiles(np.average, pure=True)
def _average(
    a: Numbers, axis: Axis = None, weights: Numbers | None = None, *, keepdims: bool = False
) -> Numbers:
    if weights is None:
        return np.mean(a, axis, keepdims=keepdims)
    a, weights = np.asarray(a), np.asarray(weights, float)
    if weights.ndim == a.ndim:
        require(weights.shape == a.shape, "the weights do not fit the array")
    else:
        require(
            weights.ndim == 1 and len(weights) == a.shape[axis], "the weights do not fit the array"
        )
        weights = np.moveaxis(weights[(None,) * (a.ndim - 1) + (slice(None),)], -1, axis)
    total = weights.sum(axis, keepdims=keepdims)
    require(not np.any(total == 0), "the weights sum to zero")
    return np.sum(a * weights, axis, keepdims=keepdims) / total


@compiles(np.nansum, pure=True)
def _nansum(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    a = np.asarray(a)
    return np.sum(np.where(a != a, a.dtype.type(0), a), axis, keepdims=keepdims)


@compiles(np.nanmean, pure=True)
def _nanmean(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    a = np.asarray(a, float)
    return np.nansum(a, axis, keepdims=keepdims) / np.sum(a == a, axis, keepdims=keepdims)


@compiles(np.nanmin, pure=True)
def _nanmin(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    return by_lines(_reduce_line, a, axis, keepdims, np.fmin)


@compiles(np.nanmax, pure=True)
def _nanmax(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    return by_lines(_reduce_line, a, axis, keepdims, np.fmax)


def _without_nan(a: Numbers, filler: float) -> Numbers:
    a = np.asarray(a)
    require(not np.all(a != a), "all the numbers are NaN")
    return np.where(a != a, filler, a) if a.dtype.kind == "f" else a


@compiles(np.nanargmin, pure=True)
def _nanargmin(a: Numbers) -> int:
    return np.argmin(_without_nan(a, np.inf))


@compiles(np.nanargmax, pure=True)
def _nanargmax(a: Numbers) -> int:
    return np.argmax(_without_nan(a, -np.inf))


@compiles(np.cov, pure=True)
def _cov(m: Numbers, y: Numbers | None = None, rowvar: bool = True, bias: bool = False) -> Numbers:
    m = np.asarray(m, float)
    if y is not None:
        require(np.size(m) > 1 and np.size(y) > 1, "it has too few numbers")
        require(rowvar or min(len(m), len(y)) > 1, "it has too few numbers")
        both = np.vstack((m, y)) if rowvar else np.column_stack((m, y))
        return _cov(both, None, rowvar, bias)
    require(m.ndim < 3 and m.size > 0 and (m.ndim == 1 or len(m) > 1), "it has too few numbers")
    rows = np.atleast_2d(m if rowvar else m.T)
    centred = rows - rows.mean(1, keepdims=True)
    found = centred @ centred.T / (rows.shape[1] - (not bias))
    return found[0, 0] if m.ndim == 1 or len(found) == 1 else found


@compiles(np.corrcoef, pure=True)
def _corrcoef(x: Numbers, y: Numbers | None = None, rowvar: bool = True) -> Numbers:
    found = np.cov(x, y, rowvar)
    require(np.ndim(found) == 2, "it has too few numbers")
    deviations = np.sqrt(np.diag(found))
    return np.clip(found / deviations[:, None] / deviations, -1, 1)


@compiles(np.convolve, pure=True)
def _convolve(a: Numbers, v: Numbers, mode: str = "full") -> Numbers:
    a, v = np.atleast_1d(a), np.atleast_1d(v)
    short, long = min(len(a), len(v)), max(len(a), len(v))
    require(a.ndim == v.ndim == 1 and short > 0, "it convolves something other than vectors")
    made = np.zeros(short + long - 1, np.result_type(a, v))
    for i, weight in enumerate(v):
        made[i : i + len(a)] += weight * a
    if mode not in ("full", "same", "valid"):
        refuse("compiled code has the modes 'full', 'same' and 'valid'")
    first = 0 if mode == "full" else short - 1 if mode == "valid" else (short - 1) // 2
    return made[first : len(made) if mode == "full" else long if mode == "valid" else first + long]


@compiles(np.polyval, pure=True)
def _polyval(p: Numbers, x: Numbers) -> Numbers:
    x = np.asarray(x)
    total = np.zeros_like(x) if x.ndim else x.dtype.type(0)
    for coefficient in np.asarray(p):
        total = total * x + coefficient
    return total


@compiles(np.apply_along_axis)
def _apply_along_axis(func1d: Callable[..., Numbers], axis: int, arr: Numbers) -> Numbers:
    lines = np.moveaxis(arr, axis, -1)
    if lines.ndim != 2:
        refuse("compiled code has apply_along_axis for a matrix only; write a loop")
    results = [np.asarray(func1d(line)) for line in lines]
    made = np.array(results, results[0].dtype)
    return np.moveaxis(made, 0, -1) if axis % 2 == 0 else made


@compiles(np.trace, np.ndarray.trace, pure=True)
def _trace(a: Numbers, offset: int = 0) -> float:
    return np.diagonal(a, offset).sum()


@unchecked
def _run_through(line: Numbers, ufunc: np.ufunc) -> None:
    for i in range(1, len(line)):
        line[i] = ufunc(line[i - 1], line[i])


@compiles(np.ufunc.accumulate, pure=True)
def _accumulate(ufunc: np.ufunc, array: Numbers, axis: int = 0) -> Numbers:
    a = np.asarray(array)
    dtype = a[:0].sum().dtype if ufunc is np.add or ufunc is np.multiply else ufunc(a, a).dtype
    rows = rows_along(a.astype(dtype), axis)
    for row in rows:
        _run_through(row, ufunc)
    return from_rows(rows, a, axis)


@compiles(np.cumsum, np.ndarray.cumsum, pure=True)
def _cumsum(a: Numbers, axis: Axis = None) -> Numbers:
    return np.add.accumulate(np.ravel(a)) if axis is None else np.add.accumulate(a, axis)


@compiles(np.cumprod, np.ndarray.cumprod, pure=True)
def _cumprod(a: Numbers, axis: Axis = None) -> Numbers:
    return np.multiply.accumulate(np.ravel(a)) if axis is None else np.multiply.accumulate(a, axis)


@compiles(np.diff, pure=True)
def _diff(a: Numbers, n: int = 1, axis: int = -1, prepend: Numbers = ABSENT) -> Numbers:
    a = np.asarray(a)
    require(n >= 0, "a count is negative")
    if prepend is not ABSENT:
        if a.ndim != 1:
            refuse("compiled code prepends to a vector only; use np.concatenate")
        require(n > 0, "it takes no differences")
        a = np.concatenate((np.atleast_1d(prepend), a))
    for _ in range(n):
        later, earlier = a[at_axis(a, axis, slice(1, None))], a[at_axis(a, axis, slice(-1))]
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


@compiles(np.bincount, pure=True)
def _bincount(x: Numbers, /, weights: Numbers | None = None, minlength: int = 0) -> Numbers:
    x = np.asarray(x)
    if x.dtype.kind == "f" or x.ndim != 1:
        raise TypeError
    require(minlength >= 0 and not np.any(x < 0), "a count or an index is negative")
    require(weights is None or len(weights) == len(x) > 0, "the weights do not fit the array")
    counts = np.zeros(
        max(minlength, int(x.max()) + 1 if len(x) else 0), int if weights is None else float
    )
    for i, place in enumerate(x):
        counts[int(place)] += 1 if weights is None else weights[i]
    return counts


@compiles(np.trapezoid, pure=True)
def _trapezoid(y: Numbers, x: Numbers | None = None, dx: float = 1.0, axis: int = -1) -> Numbers:
    if x is not None and np.ndim(x) != 1:
        refuse("compiled code has trapezoid for a vector of points only")
    lines, widths = np.moveaxis(np.asarray(y), axis, -1), dx if x is None else np.diff(x)
    return np.sum(widths * (lines[..., 1:] + lines[..., :-1]) / 2.0, -1)
