"""An array's own attributes, its items, and its views."""

import dataclasses
import math
from collections.abc import Callable

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import Access, Array, Layout
from olsim.compiler.codegen import calls, casts, flow, ir, values
from olsim.compiler.codegen.arrays import elementwise, indexing
from olsim.compiler.codegen.arrays.elementwise import Expression
from olsim.compiler.codegen.arrays.views import View, packed_strides, product
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise
from olsim.compiler.library.basics import (
    Extents,
    Numbers,
    axes_of,
    axis_of,
    extents_of,
    refuse,
    require,
    with_array,
)

_BAD_SHAPE = "an array cannot take that shape"


def _fact(find: Callable[[Expression], Value], *calls: object) -> None:
    def write(a: Value) -> Value:
        if not isinstance(a.type, Array) and not values.is_number(a.type):
            a = elementwise.as_array(a)
        return with_array(a, lambda v: find(elementwise.operand(v, elementwise.weak_dtype(v.type))))

    primitive(*calls, pure=True, lazy=True)(write)


_fact(lambda a: values.struct(tuple, list(map(values.whole, a.shape))), np.ndarray.shape, np.shape)
_fact(lambda a: values.whole(product(a.shape)), np.ndarray.size, np.size)
_fact(lambda a: values.const(len(a.shape)), np.ndarray.ndim, np.ndim)
_fact(lambda a: values.const(a.dtype), np.ndarray.dtype)
_fact(lambda a: values.whole(a.shape[0]), np.ndarray.__len__)


@primitive(np.ndarray.__getitem__, lazy=True)
def _getitem(array: Value, key: Value) -> Value:
    return indexing.get(array.computed(), key.computed())


@primitive(np.ndarray.__setitem__, lazy=True)
def _setitem(array: Value, key: Value, value: Value) -> Value:
    def put(value: Value) -> Value:
        return indexing.put(array, key, value)

    return values.dispatch(put, [elementwise.as_array(value)], values.is_number)


@compiles(np.ndarray.item, pure=True)
def _item(a: Numbers, index: int | None = None) -> float:
    require(index is not None or a.size == 1, "item() needs an array of one item")
    number = a if index is None and a.ndim == 0 else np.ravel(a)[0 if index is None else index]
    return (bool if a.dtype.kind == "b" else float if a.dtype.kind == "f" else int)(number)


@compiles(np.ndarray.__bool__)
def _truth(a: Numbers) -> bool:
    return bool(a.item())


@compiles(np.ndarray.__contains__)
def _contains(a: Numbers, item: float) -> bool:
    return bool(np.any(a == item))


@compiles(np.ndarray.tolist)
def _tolist(a: Numbers) -> list[float]:
    return [row.item() if a.ndim == 1 else row.tolist() for row in a]


@compiles(np.ndarray.fill)
def _fill(a: Numbers, value: float) -> None:
    if isinstance(value, np.ndarray):
        raise ValueError
    a[...] = value


@compiles(np.copyto)
def _copyto(dst: Numbers, src: Numbers) -> None:
    if not np.can_cast(np.asarray(src).dtype, dst.dtype, "same_kind"):
        raise TypeError
    dst[...] = src


@compiles(np.isscalar, pure=True)
def _isscalar(element: object) -> bool:
    return isinstance(element, (int, float, str, np.generic))


def _viewing(*calls: object) -> Callable[[Callable[..., View]], None]:
    """For a function that turns one view into another. A number counts as a vector of one."""

    def register(function: Callable[..., View]) -> None:
        def write(a: Value, *arguments: Value, **keywords: Value) -> Value:
            def viewed(array: Value) -> Value:
                if not isinstance(array.type, Array):
                    raise Unsupported("it takes a view of a number; make it an array")
                try:
                    return function(View.of(array.computed()), *arguments, **keywords).value
                except TypeError as error:
                    raise Unsupported(
                        f"compiled code cannot take these arguments: {error}"
                    ) from None

            return with_array(a, viewed)

        primitive(*calls, pure=True)(write)

    return register


@_viewing(np.transpose, np.ndarray.transpose, np.ndarray.T)
def _transpose(view: View, *order: Value, axes: Value = values.NONE) -> View:
    axes = values.struct(tuple, order) if len(order) > 1 else order[0] if order else axes
    found = axes_of(axes, view.ndim)[:: -1 if axes.type == types.NONE else 1]
    if len(found) != view.ndim:
        raise WouldRaise("the axes do not match the array")
    return view.transposed(found)


@_viewing(np.swapaxes, np.ndarray.swapaxes)
def _swapaxes(view: View, axis1: Value, axis2: Value) -> View:
    order, (i, j) = list(range(view.ndim)), (axis_of(axis, view.ndim) for axis in (axis1, axis2))
    order[i], order[j] = j, i
    return view.transposed(order)


@_viewing(np.moveaxis)
def _moveaxis(view: View, source: Value, destination: Value) -> View:
    order = list(range(view.ndim))
    order.insert(axis_of(destination, view.ndim), order.pop(axis_of(source, view.ndim)))
    return view.transposed(order)


def _read_only(view: View) -> View:
    access = ir.select(view.access.eq(Access.LENT), view.access, Access.READ_ONLY)
    return dataclasses.replace(view, access=access)


@primitive(np.broadcast_to, pure=True)
def _broadcast_to(array: Value, shape: Value) -> Value:
    def spread(array: Value) -> Value:
        view, extents = View.of(array), extents_of(shape)
        for extent in extents:
            flow.give_up_if(extent < 0, _BAD_SHAPE)
        elementwise.require_shape(view.shape, extents, anywhere=True)
        return _read_only(view.broadcast(extents)).value

    return values.dispatch(spread, [calls.run(np.atleast_1d, array)])


def _diagonal_of(view: View, offset: ir.Reg) -> View:
    if view.ndim != 2:
        raise Unsupported("compiled code takes the diagonal of a matrix only")
    row, column = (ir.intrinsic("smax", n, ir.whole(0)) for n in (-offset, offset))
    count = ir.intrinsic("smin", view.shape[0] - row, view.shape[1] - column)
    cut = view.recut(
        [ir.intrinsic("smax", count, ir.whole(0))], [view.strides[0] + view.strides[1]]
    )
    return dataclasses.replace(cut, data=view.address([row, column]))


@_viewing(np.diagonal, np.ndarray.diagonal)
def _diagonal(view: View, offset: Value = values.const(0)) -> View:
    return _read_only(_diagonal_of(view, casts.as_index(offset)))


@primitive()
def writable_diagonal(matrix: Value, offset: Value) -> Value:
    return _diagonal_of(View.of(matrix), casts.as_index(offset)).value


def _is_contiguous(view: View) -> ir.Reg:
    found = ir.TRUE
    if view.layout != Layout.CONTIGUOUS:
        wanted = packed_strides(view.shape, view.dtype.itemsize)
        for extent, stride, packed in zip(view.shape, view.strides, wanted, strict=True):
            found &= (extent <= 1) | stride.eq(packed)
    return found


@primitive()
def is_contiguous(array: Value) -> Value:
    return values.truth(_is_contiguous(View.of(array)))


@primitive()
def _reshaped(array: Value, shape: Value) -> Value:
    view, extents = View.of(array), extents_of(shape)
    if not extents:
        raise Unsupported("it makes an array of no dimensions")
    free = [i for i, extent in enumerate(extents) if extent.known == -1]
    for i, extent in enumerate(extents):
        if i not in free[:1]:
            flow.give_up_if(
                extent.compare("ugt", 2**31) if len(extents) > 1 else extent < 0, _BAD_SHAPE
            )
    if free:
        others = product([extent for i, extent in enumerate(extents) if i != free[0]])
        flow.give_up_if(others.eq(0), _BAD_SHAPE)
        extents[free[0]] = view.size / others
    flow.give_up_if(product(extents).ne(view.size), _BAD_SHAPE)
    packed = packed_strides(extents, view.dtype.itemsize)
    if view.ndim == 1 and view.layout == Layout.STRIDED:
        return view.recut(extents, [view.strides[0] * n for n in packed_strides(extents, 1)]).value
    # Whether NumPy could still give a view depends on the strides.
    flow.give_up_if(
        ~_is_contiguous(view), "it reshapes an array that is not contiguous; copy it first"
    )
    return view.recut(extents, packed, Layout.CONTIGUOUS).value


@compiles(np.ndarray.reshape, pure=True)
def _reshape_method(a: Numbers, first: Extents, *rest: int) -> Numbers:
    return _reshaped(a, (first, *rest) if rest else first)


@compiles(np.reshape, pure=True)
def _reshape(a: Numbers, shape: Extents) -> Numbers:
    return _reshaped(np.atleast_1d(a), shape)


@compiles(np.ascontiguousarray, pure=True)
def _ascontiguousarray(a: Numbers, dtype: type | None = None) -> Numbers:
    a = np.atleast_1d(np.asarray(a, dtype))
    return _as_packed(a) if is_contiguous(a) else a.copy()


@primitive()
def _as_packed(array: Value) -> Value:
    view = View.of(array)
    strides = packed_strides(view.shape, view.dtype.itemsize)
    return view.recut(view.shape, strides, Layout.CONTIGUOUS).value


@compiles(np.ravel, np.ndarray.ravel, pure=True)
def _ravel(a: Numbers) -> Numbers:
    a = np.ascontiguousarray(a)
    return a.reshape(a.size)


@compiles(np.ndarray.flatten, pure=True)
def _flatten(a: Numbers) -> Numbers:
    return a.copy().reshape(a.size)


@compiles(np.atleast_1d, pure=True)
def _atleast_1d(a: Numbers) -> Numbers:
    a = np.asarray(a)
    return a if a.ndim else np.array([a])


@compiles(np.atleast_2d, pure=True)
def _atleast_2d(a: Numbers) -> Numbers:
    a = np.atleast_1d(a)
    return a if a.ndim > 1 else a[None]


def at_axis(a: Numbers, axis: int, key: object) -> tuple[object, ...]:
    """The key that applies `key` to one axis."""
    if not -a.ndim <= axis < a.ndim:
        raise IndexError
    return (slice(None),) * (axis % a.ndim) + (key,)


@compiles(np.expand_dims, pure=True)
def _expand_dims(a: Numbers, axis: int) -> Numbers:
    a = np.asarray(a)
    if not -a.ndim - 1 <= axis <= a.ndim:
        raise IndexError
    return a[(slice(None),) * (axis % (a.ndim + 1)) + (None,)] if a.ndim else np.array([a])


def _squeezed(a: Numbers, last: int) -> Numbers:
    if last < 0:
        return a
    return _squeezed(a.squeeze(last), last - 1) if a.shape[last] == 1 else _squeezed(a, last - 1)


@compiles(np.real, np.ndarray.real, pure=True)
def _real(val: Numbers) -> Numbers:
    return val if np.isscalar(val) else np.asarray(val)


@compiles(np.squeeze, np.ndarray.squeeze, pure=True)
def _squeeze(a: Numbers, axis: int | None = None) -> Numbers:
    if axis is None:
        return _squeezed(np.asarray(a), np.ndim(a) - 1)
    require(a.shape[axis] == 1, _BAD_SHAPE)
    return a[at_axis(a, axis, 0)]


@compiles(np.flip, pure=True)
def _flip(m: Numbers, axis: int | None = None) -> Numbers:
    m, backwards = np.asarray(m), slice(None, None, -1)
    return m[(backwards,) * m.ndim if axis is None else at_axis(m, axis, backwards)]


@compiles(np.take, np.ndarray.take, pure=True)
def _take(a: Numbers, indices: Numbers, axis: int | None = None) -> Numbers:
    if np.asarray(indices).dtype.kind not in "iu":
        refuse("take() needs whole numbers")
    if axis is None:
        return np.ravel(a)[np.asarray(indices)]
    return np.asarray(a)[at_axis(np.asarray(a), axis, np.asarray(indices))].copy()


@compiles(np.take_along_axis, pure=True)
def _take_along_axis(arr: Numbers, indices: Numbers, axis: int) -> Numbers:
    if arr.ndim != indices.ndim or indices.dtype.kind not in "iu":
        raise ValueError
    grid, axis = _open_grid(arr.shape, 0), len(at_axis(arr, axis, 0)) - 1
    return arr[(*grid[:axis], indices, *grid[axis + 1 :])]


def _open_grid(shape: tuple[int, ...], axis: int) -> tuple[Numbers, ...]:
    if axis == len(shape):
        return ()
    return (_along(np.arange(shape[axis]), axis, len(shape)), *_open_grid(shape, axis + 1))


def _along(line: Numbers, axis: int, ndim: int) -> Numbers:
    return line[(None,) * axis + (slice(None),) + (None,) * (ndim - axis - 1)]


@compiles(np.ix_, pure=True)
def _ix(rows: Numbers, columns: Numbers, /) -> tuple[Numbers, Numbers]:
    return _along(_places(rows), 0, 2), _along(_places(columns), 1, 2)


def _places(chosen: Numbers) -> Numbers:
    line = np.asarray(chosen)
    require(line.ndim == 1, "ix_() needs vectors")
    return np.flatnonzero(line) if line.dtype.kind == "b" else line


def rows_along(a: Numbers, axis: int) -> Numbers:
    """A matrix with a row for each line along that axis. It may be a copy."""
    lines = np.ascontiguousarray(np.moveaxis(a, axis, -1))
    return lines.reshape(math.prod(lines.shape[:-1]), lines.shape[-1])


def from_rows(rows: Numbers, a: Numbers, axis: int) -> Numbers:
    """What `rows_along(a, axis)` would give these rows for."""
    lines = rows.reshape(np.moveaxis(a, axis, -1).shape[:-1] + rows.shape[1:])
    return np.moveaxis(lines, -1, axis) if rows.ndim > 1 else lines
