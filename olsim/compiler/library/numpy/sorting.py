"""Sorting and searching. Sorts are NumPy's own, so equal items come out in NumPy's order."""

import functools
import math

import numpy as np

from olsim.compiler.codegen import callbacks, flow, ir, memory, objects, values
from olsim.compiler.codegen.arrays.views import View
from olsim.compiler.codegen.registry import compiles, primitive, unchecked
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import Axis, Numbers, refuse, require
from olsim.compiler.library.numpy.arrays import from_rows, rows_along
from olsim.compiler.library.numpy.creation import uninitialised
from olsim.compiler.library.numpy.statistics import by_lines

_C_ARRAY = 0x501  # NumPy's flags for contiguous, aligned and writable


@primitive()
def _sort_line(stable: Value, *lines: Value) -> Value:
    """Sorts a contiguous vector, or else the second one, which holds places in the first."""
    views = [View.of(line) for line in lines]
    job = "sort" if len(lines) == 1 else "argsort"
    function = memory.foreign((job, views[0].dtype.str, "stable" * bool(values.known(stable))))
    inputs = *(view.data for view in views), views[0].shape[0], ir.NULL
    with flow.when(views[0].shape[0] > 1):
        flow.give_up_if(
            ir.call_at("i32", function, *inputs, memory="items") < 0, "it runs out of memory"
        )
    return values.NONE


def _is_stable(kind: str | None, stable: bool | None) -> bool:
    if kind not in (None, "quicksort", "stable", "mergesort"):
        refuse("compiled code has only the default sort and the stable one")
    return bool(stable) or kind in ("stable", "mergesort")


@compiles(np.sort, pure=True)
def _sort(
    a: Numbers, axis: Axis = -1, kind: str | None = None, *, stable: bool | None = None
) -> Numbers:
    if axis is None:
        return _sort(np.ravel(a), 0, kind, stable=stable)
    a = np.array(a)
    rows = rows_along(a, axis)
    for row in rows:
        _sort_line(_is_stable(kind, stable), row)
    return from_rows(rows, a, axis)


@compiles(np.ndarray.sort)
def _sort_in_place(a: Numbers, axis: int = -1, kind: str | None = None) -> None:
    a[...] = np.sort(a, axis, kind)


@compiles(np.argsort, np.ndarray.argsort, pure=True)
def _argsort(
    a: Numbers, axis: Axis = -1, kind: str | None = None, *, stable: bool | None = None
) -> Numbers:
    if axis is None:
        return _argsort(np.ravel(a), 0, kind, stable=stable)
    a = np.asarray(a)
    rows = rows_along(a, axis)
    orders = uninitialised(rows.shape, np.int64)
    orders[...] = np.arange(rows.shape[1])
    for i in range(len(rows)):
        _sort_line(_is_stable(kind, stable), rows[i], orders[i])
    return from_rows(orders, a, axis)


@primitive()
def _partition_line(line: Value, kth: Value, *order: Value) -> Value:
    """Partitions a contiguous vector, or else fills `order`. NumPy does so only for its objects."""
    view, lock = View.of(line), callbacks.in_c("PyGILState_Ensure", "i32")
    numbers, places = _as_object(view), _as_object(View.of(kth))
    inputs = numbers, places, ir.constant("i32", 0), ir.constant("i32", 0)
    if order:
        found = ir.call_at("ptr", memory.foreign(("numpy", "PyArray_ArgPartition")), *inputs)
        with flow.when(~(failed := found.eq(ir.NULL))):
            data = callbacks.view_of(found, order[0].type).data
            objects.move_bytes(View.of(order[0]).data, data, view.size * 8)
    else:
        status = ir.call_at("i32", memory.foreign(("numpy", "PyArray_Partition")), *inputs)
        found, failed = ir.NULL, status < 0
    for made in (found, numbers, places):
        callbacks.in_c("Py_DecRef", "void", made)
    callbacks.in_c("PyErr_Clear", "void")
    callbacks.in_c("PyGILState_Release", "void", lock)
    flow.give_up_if(failed, "an index is out of range")
    return values.NONE


def _as_object(line: View) -> ir.Reg:
    length, whole = ir.stack_space("i64"), functools.partial(ir.constant, "i32")
    ir.store(line.shape[0], length, "items")
    make, cls = (memory.foreign(("numpy", name)) for name in ("PyArray_New", "PyArray_Type"))
    layout = whole(1), length, whole(line.dtype.num), ir.NULL
    return ir.call_at("ptr", make, cls, *layout, line.data, whole(0), whole(_C_ARRAY), ir.NULL)


def _ranks(kth: int | Numbers) -> Numbers:
    ranks = np.atleast_1d(np.array(kth))
    if ranks.dtype != np.int64 or ranks.ndim != 1:
        raise TypeError
    return ranks


@compiles(np.partition, pure=True)
def _partition(a: Numbers, kth: int | Numbers, axis: Axis = -1) -> Numbers:
    if axis is None:
        return _partition(np.ravel(a), kth, 0)
    a = np.array(a)
    rows = rows_along(a, axis)
    for row in rows:
        _partition_line(row, _ranks(kth))
    return from_rows(rows, a, axis)


@compiles(np.argpartition, np.ndarray.argpartition, pure=True)
def _argpartition(a: Numbers, kth: int | Numbers, axis: Axis = -1) -> Numbers:
    if axis is None:
        return _argpartition(np.ravel(a), kth, 0)
    a = np.asarray(a)
    rows = rows_along(a, axis)
    orders = uninitialised(rows.shape, np.int64)
    for i in range(len(rows)):
        _partition_line(rows[i], _ranks(kth), orders[i])
    return from_rows(orders, a, axis)


@compiles(np.lexsort, pure=True)
def _lexsort(keys: tuple[Numbers, ...]) -> Numbers:
    order = np.arange(len(keys[0]))
    for key in keys:
        require(np.shape(key) == order.shape, "the keys differ in shape")
        order = order[np.argsort(np.asarray(key)[order], kind="stable")]
    return order


def _median_of(line: Numbers) -> float:
    ordered, count = np.sort(line), len(line)
    if count == 0 or np.isnan(ordered[-1]):
        return np.float64(np.nan)
    return ordered[(count - 1) // 2 : count // 2 + 1].mean()


@compiles(np.median, pure=True)
def _median(a: Numbers, axis: Axis = None, *, keepdims: bool = False) -> Numbers:
    return by_lines(_median_of, a, axis, keepdims)


def _quantile_of(line: Numbers, q: float, method: str) -> float:
    require(0 <= q <= 1, "a quantile is not between 0 and 1")
    ordered, place = np.sort(line), (len(line) - 1) * float(q)
    require(
        np.isfinite(ordered[0]) and np.isfinite(ordered[-1]), "it takes a quantile of inf or NaN"
    )
    low, high = ordered[math.floor(place)], ordered[math.ceil(place)]
    if method == "linear":
        share = place - math.floor(place)
        return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)
    if method == "nearest":
        return ordered[round(place)]
    if method == "inverted_cdf":
        return ordered[max(math.ceil(len(line) * float(q) - 1), 0)]
    if method not in ("lower", "higher"):
        refuse("compiled code has no such method of quantile; use 'linear' or 'inverted_cdf'")
    return low if method == "lower" else high


@compiles(np.quantile, pure=True)
def _quantile(
    a: Numbers, q: float, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Numbers:
    a = np.asarray(a)
    if a.dtype.kind != "f":
        refuse("it takes a quantile of whole numbers; convert them to floats")
    if np.ndim(q):
        return np.array([by_lines(_quantile_of, a, axis, keepdims, one, method) for one in q])
    return by_lines(_quantile_of, a, axis, keepdims, q, method)


@compiles(np.percentile, pure=True)
def _percentile(
    a: Numbers, q: float, axis: Axis = None, *, method: str = "linear", keepdims: bool = False
) -> Numbers:
    return np.quantile(a, np.divide(q, 100), axis, method=method, keepdims=keepdims)


@unchecked
def _place_in(a: Numbers, value: float, right: bool) -> int:
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) >> 1
        if a[middle] <= value if right else a[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low


@compiles(np.searchsorted, np.ndarray.searchsorted, pure=True)
def _searchsorted(a: Numbers, v: Numbers, side: str = "left") -> Numbers:
    a, v = np.asarray(a), np.asarray(v)
    if a.ndim != 1 or side not in ("left", "right"):
        raise ValueError
    # On other input, the answer depends on NumPy's way of searching.
    require(
        not np.any(v != v) and np.all(a[:-1] <= a[1:]), "it searches an array that is not sorted"
    )
    if v.ndim == 0:
        return np.int64(_place_in(a, v, side == "right"))
    places = [_place_in(a, value, side == "right") for value in v.ravel()]
    return np.array(places, np.int64).reshape(v.shape)


@compiles(np.digitize, pure=True)
def _digitize(x: Numbers, bins: Numbers, right: bool = False) -> Numbers:
    return np.searchsorted(bins, x, "left") if right else np.searchsorted(bins, x, "right")


def _interpolated(x: float, xp: Numbers, fp: Numbers) -> float:
    i = _place_in(xp, x, True) - 1
    if i < 0 or i == len(xp) - 1 or xp[i] == x:
        return fp[max(i, 0)]
    return (fp[i + 1] - fp[i]) / (xp[i + 1] - xp[i]) * (x - xp[i]) + fp[i]


@compiles(np.interp, pure=True)
def _interp(x: Numbers, xp: Numbers, fp: Numbers) -> Numbers:
    x, xp, fp = np.asarray(x, float), np.asarray(xp, float), np.asarray(fp, float)
    usual = xp.ndim == fp.ndim == 1 and len(xp) == len(fp) > 0 and np.all(xp[:-1] <= xp[1:])
    finite = np.isfinite(x).all() and np.isfinite(xp).all() and np.isfinite(fp).all()
    require(usual and finite, "it interpolates between points that are not finite and sorted")
    if x.ndim == 0:
        return _interpolated(x, xp, fp)
    return np.array([_interpolated(one, xp, fp) for one in x.ravel()], float).reshape(x.shape)


@compiles(np.flatnonzero, pure=True)
@unchecked
def _flatnonzero(a: Numbers) -> Numbers:
    a = np.ravel(a)
    places, count = uninitialised(len(a) + 1, np.int64), 0
    for i in range(len(a)):
        places[count] = i
        count += bool(a[i])
    return places[:count]


def _unravelled(places: Numbers, shape: tuple[int, ...]) -> tuple[Numbers, ...]:
    if len(shape) == 1:
        return (places,)
    return (*_unravelled(places // shape[-1], shape[:-1]), places % shape[-1])


@compiles(np.nonzero, np.ndarray.nonzero, pure=True)
def _nonzero(a: Numbers) -> tuple[Numbers, ...]:
    return _unravelled(np.flatnonzero(a), np.shape(a))


@compiles(np.argwhere, pure=True)
def _argwhere(a: Numbers) -> Numbers:
    return np.array(np.nonzero(a)).T


@compiles(np.unravel_index, pure=True)
def _unravel_index(indices: Numbers, shape: tuple[int, ...]) -> tuple[Numbers, ...]:
    places = np.array(indices)
    if places.dtype != np.int64:
        refuse("unravel_index() needs whole numbers")
    require(np.all((places >= 0) & (places < math.prod(shape))), "an index is out of range")
    return _unravelled(places, tuple(shape))


@compiles(np.unique, pure=True)
def _unique(ar: Numbers, *, return_counts: bool = False) -> Numbers:
    ordered = np.sort(ar, None)
    require(not np.any(ordered != ordered), "it takes the distinct values among NaN")
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    if return_counts:
        return ordered[first], np.diff(np.append(np.flatnonzero(first), len(first)))
    return ordered[first]


@compiles(np.isin, pure=True)
def _isin(element: Numbers, test_elements: Numbers) -> Numbers:
    return np.any(np.expand_dims(element, -1) == np.ravel(test_elements), -1)


@compiles(np.setdiff1d, pure=True)
def _setdiff1d(ar1: Numbers, ar2: Numbers) -> Numbers:
    distinct = np.unique(ar1)
    return distinct[~np.isin(distinct, ar2)]


@compiles(np.intersect1d, pure=True)
def _intersect1d(ar1: Numbers, ar2: Numbers) -> Numbers:
    both = np.union1d(ar1, ar2)
    return both[np.isin(both, ar1) & np.isin(both, ar2)]


@compiles(np.union1d, pure=True)
def _union1d(ar1: Numbers, ar2: Numbers) -> Numbers:
    return np.unique(np.concatenate((ar1, ar2), axis=None))


@compiles(np.triu_indices, pure=True)
def _triu_indices(n: int, k: int = 0) -> tuple[Numbers, ...]:
    return np.nonzero(~np.tri(n, n, k - 1, bool))


@compiles(np.tril_indices, pure=True)
def _tril_indices(n: int, k: int = 0) -> tuple[Numbers, ...]:
    return np.nonzero(np.tri(n, n, k, bool))


@compiles(np.diag_indices, pure=True)
def _diag_indices(n: int) -> tuple[Numbers, ...]:
    return (np.arange(n),) * 2


@compiles(np.diag_indices_from, pure=True)
def _diag_indices_from(arr: Numbers) -> tuple[Numbers, ...]:
    require(arr.ndim > 1 and min(arr.shape) == max(arr.shape), "a matrix is not square")
    return (np.arange(len(arr)),) * arr.ndim


@compiles(np.ravel_multi_index, pure=True)
def _ravel_multi_index(multi_index: tuple[Numbers, ...], dims: tuple[int, ...]) -> Numbers:
    require(len(multi_index) == len(dims) > 0 and math.prod(dims) > 0, "an index is out of range")
    place = np.int64(0)
    for index, extent in zip(multi_index, dims, strict=True):
        if np.asarray(index).dtype != np.int64:
            refuse("ravel_multi_index() needs whole numbers")
        require(
            np.all(np.greater_equal(index, 0) & np.less(index, extent)), "an index is out of range"
        )
        place = place * extent + np.asarray(index)
    return place
