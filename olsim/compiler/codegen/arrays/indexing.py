"""`a[key]` and `a[key] = value` on arrays, with NumPy's rules for views and copies."""

import dataclasses
from collections.abc import Callable, Sequence

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import INT64, Array, Const, Layout, Scalar
from olsim.compiler.codegen import calls, casts, flow, ir, values
from olsim.compiler.codegen.arrays import elementwise
from olsim.compiler.codegen.arrays.elementwise import Expression
from olsim.compiler.codegen.arrays.views import View, each_index, load_items, new_array, store_items
from olsim.compiler.codegen.ir import Reg, select
from olsim.compiler.codegen.tags import class_of
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise

_WHOLE, _ELLIPSIS = values.const(slice(None)), Const(...)


def position(index: Reg, size: Reg) -> Reg:
    """A valid index from 0, for one that may count from the end."""
    checked = ir.current().checked
    if index.known < 0 if index.known is not None else checked:
        index = index + size if index.known else select(index < 0, index + size, index)
    if checked:
        flow.give_up_if(index.compare("uge", size), "an index is out of range")
    return index


def slice_range(key: Value, size: Reg) -> tuple[Reg, Reg, Reg]:
    """The first position that a slice takes, its step, and how many it takes."""
    start, stop, step = key.items

    def given(bound: Value, default: Reg, adjusted: Callable[[Reg], Reg]) -> Reg:
        def one(bound: Value) -> Value:
            reg = default if bound.type == types.NONE else adjusted(casts.as_index(bound))
            return Value(types.INT, (reg,))

        return values.dispatch(one, [bound]).parts[0]

    stride = given(step, ir.whole(1), lambda reg: reg)
    flow.give_up_if(stride.eq(0), "a slice has a step of 0")
    backwards = stride < 0
    low, high = select(backwards, ir.whole(-1), 0), select(backwards, size - 1, size)

    def clamped(bound: Reg) -> Reg:
        from_end = ir.intrinsic("smax", bound + size, low)
        return select(bound < 0, from_end, ir.intrinsic("smin", bound, high))

    first = given(start, select(backwards, high, low), clamped)
    last = given(stop, select(backwards, low, high), clamped)
    if stride.known in (1, -1) and start.type == stop.type == types.NONE:
        return first, stride, size
    bounds = [getattr(bound.type, "value", "") for bound in (start, stop)]
    if stride.known == 1 and bounds in ([None, 1], [0, 1], [-1, None]):
        flow.give_up_if(size.eq(0), "it takes the first or last item of nothing")
        return first, stride, ir.whole(1)  # Known to be 1, the axis can broadcast.
    span, pace = select(backwards, first - last, last - first), select(backwards, -stride, stride)
    return first, stride, select(span > 0, span if pace.known == 1 else (span - 1) / pace + 1, 0)


def _expanded(view: View, keys: Sequence[Value]) -> list[Value]:
    """One key for each axis, besides any None. A mask becomes the indices that it selects."""
    widths = [
        0 if key.type in (types.NONE, _ELLIPSIS) else key.type.ndim if _is_mask(key) else 1  # type: ignore[union-attr]
        for key in keys
    ]
    spare, ellipses = view.ndim - sum(widths), sum(key.type == _ELLIPSIS for key in keys)
    if spare < 0 or ellipses > 1:
        raise WouldRaise("it gives an array too many indices")
    if ellipses and not spare and any(isinstance(key.type, Array) for key in keys):
        raise Unsupported("it has ... among arrays of indices; write the slices out")
    found, axis = [], 0
    for key, width in zip(keys, widths, strict=True):
        if _is_mask(key):
            for own, extent in zip(View.of(key).shape, view.shape[axis:], strict=False):
                flow.give_up_if(own.ne(extent), "a mask is not as long as its array")
            found += calls.run(np.nonzero, key).items
        else:
            found += [_WHOLE] * spare if key.type == _ELLIPSIS else [key]
        axis += spare if key.type == _ELLIPSIS else width
    return found + [_WHOLE] * (0 if ellipses else spare)


def _is_mask(key: Value) -> bool:
    return isinstance(key.type, Array) and key.type.dtype.kind == "b"


def _index(key: Value) -> Reg:
    if any(
        getattr(values.number_type(k), "dtype", 0) == types.BOOL8 for k in types.options(key.type)
    ):
        raise Unsupported("it indexes an array by a truth value; use int()")
    return casts.as_index(key)


def _basic(view: View, keys: Sequence[Value]) -> View:
    """With whole numbers, slices and None. A result with no axis stands for one item."""
    data, shape, strides, axis = view.data, [], [], 0
    contiguous, sliced = view.layout == Layout.CONTIGUOUS, False
    for key in keys:
        if key.type == types.NONE:
            shape.append(ir.whole(1))
            strides.append(ir.whole(view.dtype.itemsize))
            continue
        extent, stride = view.shape[axis], view.strides[axis]
        axis += 1
        contiguous &= not sliced or key.type == _WHOLE.type
        if key.tag is slice:
            first, step, count = slice_range(key, extent)
            data = data if first.known == 0 else data.plus(first * stride)
            shape.append(count)
            strides.append(stride if step.known == 1 else stride * step)
            contiguous, sliced = contiguous and step.known == 1, True
        else:
            data = data.plus(position(_index(key), extent) * stride)
    layout = Layout.CONTIGUOUS if contiguous else Layout.STRIDED
    return dataclasses.replace(view.recut(shape, strides, layout), data=data)


class _Selection:
    """The items that arrays of indices select. `offsets` has the place of each group of them."""

    def __init__(self, view: View, keys: Sequence[Value]) -> None:
        chosen = [
            i for i, key in enumerate(keys) if key.tag is not slice and key.type != types.NONE
        ]
        sliced = _basic(view, [_WHOLE if i in chosen else key for i, key in enumerate(keys)])
        terms = []
        for axis in chosen:
            key = keys[axis]
            if isinstance(key.type, Array) and key.type.dtype.kind == "f":
                raise Unsupported("it indexes by an array of floats; use astype(int)")
            extent, stride = sliced.shape[axis], sliced.strides[axis]
            if isinstance(key.type, Array):
                index = elementwise.operand(key, INT64)
                terms.append(index.mapped(lambda i, n=extent, s=stride: position(i, n) * s, INT64))
            else:
                terms.append(Expression.constant(position(_index(key), extent) * stride, INT64))
        total = elementwise.combined(lambda *parts: sum(parts[1:], parts[0]), terms, INT64)
        self.offsets = View.of(total.compute())
        others = [axis for axis in range(sliced.ndim) if axis not in chosen]
        self.rest = sliced.recut(
            [sliced.shape[i] for i in others], [sliced.strides[i] for i in others]
        )
        # The selected axes stay in place if they are adjacent, and else go first.
        self.lead = chosen[0] if chosen[-1] - chosen[0] == len(chosen) - 1 else 0
        before, after = self.rest.shape[: self.lead], self.rest.shape[self.lead :]
        self.shape = [*before, *self.offsets.shape, *after]

    def address(self, index: Sequence[Reg]) -> Reg:
        start, end = self.lead, self.lead + self.offsets.ndim
        offset = load_items(INT64, self.offsets.address(index[start:end]))
        return self.rest.address([*index[:start], *index[end:]]).plus(offset)


def _with_keys(array: Value, key: Value, write: Callable[[View, list[Value]], Value]) -> Value:
    def resolved(*keys: Value) -> Value:
        view = View.of(array)
        if (
            any(k.type == _ELLIPSIS for k in keys)
            and sum(map(values.is_number, (k.type for k in keys))) == view.ndim
        ):
            raise Unsupported("it makes an array of no dimensions; leave out the ...")
        return write(view, _expanded(view, keys))

    def listed(*keys: Value) -> Value:
        arrays = [k if k.tag is slice else elementwise.as_array(k) for k in keys]
        return values.dispatch(resolved, arrays, values.is_number)

    if types.is_list(key.type) and class_of(key.type) is tuple:
        raise Unsupported("it indexes by a tuple whose length is not fixed; write the indices out")
    several = isinstance(key.tag, type) and issubclass(key.tag, tuple)
    return values.dispatch(listed, key.items if several else [key], values.is_number)


def get(array: Value, key: Value) -> Value:
    def read(view: View, keys: list[Value]) -> Value:
        if not any(isinstance(key.type, Array) for key in keys):
            part = _basic(view, keys)
            if part.ndim:
                return part.value
            return Value(Scalar(view.dtype), (load_items(view.dtype, part.data),))
        selection = _Selection(view, keys)
        result = new_array(selection.shape, view.dtype)
        with each_index(result.shape) as index:
            store_items(load_items(view.dtype, selection.address(index)), result.address(index))
        return result.value

    return _with_keys(array, key, read)


def put(array: Value, key: Value, value: Value) -> Value:
    def write(view: View, keys: list[Value]) -> Value:
        view.require_writable()
        if not any(isinstance(key.type, Array) for key in keys):
            part = _basic(view, keys)
            if part.ndim:
                elementwise.assign(part, value)
            else:
                store_items(casts.as_dtype(value, view.dtype), part.data)
            return values.NONE
        selection = _Selection(view, keys)
        if isinstance(value.type, Array):
            source = elementwise.apart_from(view, View.of(value.computed()), in_step=False)
            elementwise.require_shape(source.shape, selection.shape, anywhere=True)
            source = source.broadcast(selection.shape)
        else:
            item = casts.as_dtype(value, view.dtype)
        with each_index(selection.shape) as index:
            if isinstance(value.type, Array):
                item = casts.cast(
                    load_items(source.dtype, source.address(index)), source.dtype, view.dtype
                )
            store_items(item, selection.address(index))
        return values.NONE

    return _with_keys(array, key, write)
