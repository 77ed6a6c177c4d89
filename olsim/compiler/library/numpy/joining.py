"""Arrays joined, repeated and rearranged."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from olsim.compiler.codegen.registry import compiles
from olsim.compiler.library.basics import Axis, Extents, Numbers, has_fixed_length, refuse, require
from olsim.compiler.library.numpy.arrays import at_axis
from olsim.compiler.library.numpy.creation import uninitialised

Parts = Sequence[Numbers]
_MISFIT = "it joins arrays of different shapes"


def _each(function: Callable[[Numbers], Numbers], parts: Parts) -> Parts:
    """A tuple for a tuple, so that its parts may differ in type."""
    if not isinstance(parts, (list, tuple, deque, np.ndarray)):
        raise TypeError
    if not has_fixed_length(parts):
        return [function(part) for part in parts]
    return (function(parts[0]), *_each(function, tuple(parts)[1:])) if len(parts) else ()


def _with_length(shape: tuple[int, ...], axis: int, length: int) -> tuple[int, ...]:
    return (*shape[: axis % len(shape)], length, *shape[axis % len(shape) + 1 :])


@compiles(np.concatenate, pure=True)
def _concatenate(arrays: Parts, /, axis: Axis = 0) -> Numbers:
    if axis is None:
        return _concatenate(_each(np.ravel, arrays))
    parts = _each(np.asarray, arrays)
    first = parts[0]
    dtype = np.result_type(*parts) if has_fixed_length(parts) else first.dtype
    length = sum(part.shape[axis] for part in parts)
    made, start = uninitialised(_with_length(first.shape, axis, length), dtype), 0
    for part in parts:
        require(
            part.ndim == made.ndim and _with_length(part.shape, axis, length) == made.shape, _MISFIT
        )
        require(np.can_cast(part.dtype, dtype), "it joins a list of arrays that differ in type")
        made[at_axis(made, axis, slice(start, start + part.shape[axis]))] = part
        start += part.shape[axis]
    return made


@compiles(np.stack, pure=True)
def _stack(arrays: Parts, axis: int = 0) -> Numbers:
    require(len(arrays) > 0, "it stacks nothing")
    return np.moveaxis(np.array(arrays), 0, axis)


@compiles(np.vstack, pure=True)
def _vstack(tup: Parts) -> Numbers:
    return np.concatenate(_each(np.atleast_2d, tup))


@compiles(np.hstack, pure=True)
def _hstack(tup: Parts) -> Numbers:
    parts = _each(np.atleast_1d, tup)
    return np.concatenate(parts, 0 if parts[0].ndim == 1 else 1)


@compiles(type(np.r_).__getitem__)
def _joined_by_brackets(joiner: object, key: tuple[Numbers, ...]) -> Numbers:
    """`np.r_[...]` and `np.c_[...]`."""
    parts = _each(_as_part, key if isinstance(key, tuple) else (key,))
    return np.concatenate(parts) if joiner is np.r_ else np.column_stack(parts)


def _as_part(part: Numbers) -> Numbers:
    if isinstance(part, (str, slice)) or np.asarray(part).dtype not in (bool, int, float):
        refuse("compiled code has np.r_ and np.c_ for floats and int64; use np.concatenate")
    return np.atleast_1d(part)


def _as_columns(a: Numbers) -> Numbers:
    a = np.atleast_1d(a)
    return a[:, None] if a.ndim == 1 else a


@compiles(np.column_stack, pure=True)
def _column_stack(tup: Parts) -> Numbers:
    return np.concatenate(_each(_as_columns, tup), 1)


@compiles(np.append, pure=True)
def _append(arr: Numbers, values: Numbers, axis: Axis = None) -> Numbers:
    return np.concatenate((arr, values), axis)


@compiles(np.delete, pure=True)
def _delete(arr: Numbers, obj: int | Numbers, axis: Axis = None) -> Numbers:
    if axis is None:
        return _delete(np.ravel(arr), obj, 0)
    arr = np.asarray(arr)
    kept = np.ones(arr.shape[axis], bool)
    kept[obj if isinstance(obj, slice) else np.asarray(obj)] = False
    return arr[at_axis(arr, axis, kept)]


@compiles(np.insert, pure=True)
def _insert(arr: Numbers, obj: int, values: Numbers) -> Numbers:
    if np.ndim(obj):
        refuse("compiled code inserts at one place only")
    arr = np.ravel(arr)
    require(-len(arr) <= obj <= len(arr), "an index is out of range")
    return np.concatenate((arr[:obj], np.atleast_1d(np.array(values, arr.dtype)), arr[obj:]))


@compiles(np.pad, pure=True)
def _pad(
    array: Numbers, pad_width: Extents, mode: str = "constant", *, constant_values: float = 0
) -> Numbers:
    if mode != "constant" or np.ndim(constant_values):
        refuse("compiled code pads with one number only; use np.concatenate")
    array = np.asarray(array)
    widths = np.broadcast_to(pad_width, (array.ndim, 2))
    require(not np.any(widths < 0), "a count is negative")
    shape, inside = _padded(array.shape, widths)
    made = np.full(shape, constant_values, array.dtype)
    made[inside] = array
    return made


def _padded(shape: tuple[int, ...], widths: Numbers) -> tuple[tuple[int, ...], tuple[slice, ...]]:
    if len(shape) == 0:
        return (), ()
    (before, after), (extents, inside) = widths[0], _padded(shape[1:], widths[1:])
    return (before + shape[0] + after, *extents), (slice(before, before + shape[0]), *inside)


@compiles(np.block, pure=True)
def _block(arrays: Sequence[Parts]) -> Numbers:
    if not (has_fixed_length(arrays) and isinstance(arrays, list) and type(arrays[0]) is list):
        refuse("compiled code has block for a list of lists in the call; use np.concatenate")
    return np.concatenate(_each(_row_of_blocks, arrays), -2)


def _row_of_blocks(blocks: Parts) -> Numbers:
    if not isinstance(blocks, list):
        raise TypeError
    return np.concatenate(_each(_as_block, blocks), -1)


def _as_block(block: Numbers) -> Numbers:
    if isinstance(block, (list, tuple)):
        refuse("compiled code has block for a list of lists in the call; use np.concatenate")
    return np.atleast_2d(block)


@compiles(np.array_split)
def _array_split(ary: Numbers, indices_or_sections: int | Numbers) -> Parts:
    if np.ndim(indices_or_sections):
        ends = [0, *indices_or_sections, len(ary)]
    else:
        size, longer = divmod(len(ary), indices_or_sections)
        require(indices_or_sections > 0, "a count is negative")
        ends = [i * size + min(i, longer) for i in range(indices_or_sections + 1)]
    return [np.asarray(ary)[ends[i] : ends[i + 1]] for i in range(len(ends) - 1)]


@compiles(np.split)
def _split(ary: Numbers, indices_or_sections: int | Numbers) -> Parts:
    require(np.ndim(indices_or_sections) or len(ary) % indices_or_sections == 0, _MISFIT)
    return np.array_split(ary, indices_or_sections)


@compiles(np.roll, pure=True)
def _roll(a: Numbers, shift: int, axis: Axis = None) -> Numbers:
    a = np.asarray(a)
    if axis is None:
        return _roll(a.ravel(), shift, 0).reshape(a.shape)
    cut = -shift % max(a.shape[axis], 1)
    tail, head = at_axis(a, axis, slice(cut, None)), at_axis(a, axis, slice(cut))
    return np.concatenate((a[tail], a[head]), axis)


@compiles(np.repeat, np.ndarray.repeat, pure=True)
def _repeat(a: Numbers, repeats: int | Numbers, axis: Axis = None) -> Numbers:
    if axis is None:
        return _repeat(np.ravel(a), repeats, 0)
    a = np.asarray(a)
    counts = np.broadcast_to(repeats, a.shape[axis])
    require(not np.any(counts < 0), "a count is negative")
    places, start = uninitialised(counts.sum(), np.int64), 0
    for place, count in enumerate(counts):
        places[start : start + count] = place
        start += count
    return a[at_axis(a, axis, places)]


@compiles(np.tile, pure=True)
def _tile(A: Numbers, reps: Extents) -> Numbers:
    counts, a = tuple(reps) if has_fixed_length(reps) else (reps,), np.atleast_1d(A)
    a = a[(None,) * (len(counts) - a.ndim) + (slice(None),)]
    return _tiled(a, counts, a.ndim - len(counts)) if counts else a.copy()


def _tiled(a: Numbers, counts: tuple[int, ...], axis: int) -> Numbers:
    require(counts[0] >= 0, "a count is negative")
    a = a[at_axis(a, axis, np.arange(counts[0] * a.shape[axis]) % max(a.shape[axis], 1))]
    return _tiled(a, counts[1:], axis + 1) if len(counts) > 1 else a
