"""New arrays, and NumPy's numbers."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import FLOAT64, Array, Ref
from olsim.compiler.codegen import calls, flow, ir, values
from olsim.compiler.codegen.arrays import elementwise, indexing
from olsim.compiler.codegen.arrays.elementwise import Expression
from olsim.compiler.codegen.arrays.views import new_array
from olsim.compiler.codegen.registry import compiles, primitive, unchecked
from olsim.compiler.codegen.tags import is_sequence, name_of
from olsim.compiler.codegen.values import Unsupported, Value
from olsim.compiler.library.basics import (
    DType,
    Extents,
    Numbers,
    dtype_of,
    extents_of,
    refuse,
    require,
)
from olsim.compiler.library.numpy.arrays import writable_diagonal
from olsim.compiler.library.python.lists import classes_in

_EMPTY = "an empty list becomes an array of floats; give the dtype"
_RAGGED = "it makes an array of rows that differ in shape"


@primitive()
def uninitialised(shape: Value, dtype: Value) -> Value:
    if isinstance(shape.type, Ref | Array) or not (extents := extents_of(shape)):
        raise Unsupported("a shape must be a whole number, or a tuple of them")
    size = ir.constant("double", 1.0)
    for extent in extents:
        flow.give_up_if(extent.compare("ugt", 2**40), "no array has that length")
        size *= extent.to("sitofp", "double")
    if len(extents) > 1:
        flow.give_up_if(size > 2.0**40, "no array has that size")
    return new_array(extents, dtype_of(dtype)).value


@compiles(np.full, pure=True)
def _full(shape: Extents, fill_value: float, dtype: DType = None) -> Numbers:
    made = uninitialised(shape, np.asarray(fill_value).dtype if dtype is None else dtype)
    made[...] = fill_value
    return made


@compiles(np.zeros, np.empty, pure=True)
def _zeros(shape: Extents, dtype: DType = None) -> Numbers:
    return _full(shape, 0, float if dtype is None else dtype)


@compiles(np.ones, pure=True)
def _ones(shape: Extents, dtype: DType = None) -> Numbers:
    return _full(shape, 1, float if dtype is None else dtype)


@compiles(np.full_like, pure=True)
def _full_like(a: Numbers, fill_value: float, dtype: DType = None) -> Numbers:
    a = np.asarray(a)
    return _full(a.shape, fill_value, a.dtype if dtype is None else dtype)


@compiles(np.zeros_like, np.empty_like, pure=True)
def _zeros_like(a: Numbers, dtype: DType = None) -> Numbers:
    return _full_like(a, 0, dtype)


@compiles(np.ones_like, pure=True)
def _ones_like(a: Numbers, dtype: DType = None) -> Numbers:
    return _full_like(a, 1, dtype)


def _strong_dtype(kind: types.Type) -> np.dtype:
    return np.dtype(elementwise.weak_dtype(kind))


@primitive(np.array, pure=True, lazy=True)
def _array(
    source: Value, /, dtype: Value = values.NONE, *, copy: Value = values.const(True)
) -> Value:
    """An array of no dimensions is a NumPy number here."""
    given = None if dtype.type == types.NONE else dtype_of(dtype)
    if values.known(copy, "copy") not in (True, None):
        raise Unsupported("compiled code has no copy=False; use np.asarray")
    if isinstance(source.type, Array):
        if values.known(copy) is None and source.type.dtype == (given or source.type.dtype):
            return source
        return elementwise.operand(source, given or source.type.dtype).compute()
    if values.is_number(source.type) or isinstance(source.type, types.Const):

        def number(one: Value) -> Value:
            return elementwise.operand(one, given or _strong_dtype(one.type), wraps=True).value

        return number(source) if given else values.dispatch(number, [source])
    if is_sequence(source.type) and not hasattr(source.tag, "__array_ufunc__"):
        return _from_fixed(source.items, given)
    if source.tag is range:
        if given is None:
            flow.give_up_if(calls.run(len, source).reg.eq(0), _EMPTY)
        return calls.run(np.arange, *source.items, dtype=dtype)
    if types.is_list(source.type):
        return calls.run(_from_list, source, dtype)
    raise Unsupported(f"it makes an array from {name_of(source.type)}")


def _from_fixed(items: Sequence[Value], given: np.dtype | None) -> Value:
    def resolve(*weak: np.dtype | type) -> list[np.dtype]:
        return [given or (np.result_type(*map(np.dtype, weak)) if weak else FLOAT64)]

    def write(dtypes: Sequence[np.dtype], items: Sequence[Value]) -> Value:
        shapes = [Expression.of(v).shape if isinstance(v.type, Array) else [] for v in items]
        if len(set(map(len, shapes))) > 1:
            raise values.WouldRaise(_RAGGED)
        for shape in shapes[1:]:
            for extent, first in zip(shape, shapes[0], strict=True):
                flow.give_up_if(extent.ne(first), _RAGGED)
        made = new_array([ir.whole(len(items)), *(shapes[0] if shapes else [])], dtypes[0]).value
        for place, item in enumerate(items):
            indexing.put(made, values.const(place), item)
        return made

    floats = any(
        values.is_number(v.type) and all(_strong_dtype(o) == FLOAT64 for o in types.options(v.type))
        for v in items
    )
    if (given or floats) and all(values.is_number(item.type) for item in items):
        return write([given or FLOAT64], items)
    return elementwise.promoting(resolve, write, items)


@primitive()
def _dtypes_of(classes: Value) -> Value:
    """The dtypes of these classes of numbers, from the narrowest to that which holds them all.

    None if there are other classes among them.
    """
    found = values.known(classes)
    if not all(issubclass(cls, int | float | np.generic) for cls in found):
        return values.NONE
    dtypes = sorted({np.dtype(cls) for cls in found}, key=lambda dtype: "biuf".index(dtype.kind))
    if dtypes and not all(map(np.can_cast, dtypes, dtypes[1:])):
        raise Unsupported("it makes an array from numbers of several widths; give its dtype")
    return values.const(tuple(dtypes))


def _from_numbers(items: list[float], dtype: np.dtype) -> Numbers:
    made = uninitialised(len(items), dtype)
    for place, item in enumerate(items):
        made[place] = item
    return made


def _narrowest(items: list[float], dtypes: tuple[np.dtype, ...]) -> Numbers:
    if len(dtypes) == 1 or any(np.asarray(item).dtype == dtypes[-1] for item in items):
        return _from_numbers(items, dtypes[-1])
    return _narrowest(items, dtypes[:-1])


@compiles()
def _from_rows(first: Numbers, items: list[Numbers], dtype: DType) -> Numbers:
    made = uninitialised((len(items), *first.shape), first.dtype)
    for place, item in enumerate(items):
        row = np.asarray(item, dtype)
        require(row.ndim == first.ndim and row.shape == first.shape, _RAGGED)
        require(np.can_cast(row.dtype, first.dtype), "it makes an array of rows of several types")
        made[place] = row
    return made


def _from_list(items: list[float], dtype: DType) -> Numbers:
    dtypes = _dtypes_of(classes_in(items))
    if dtypes is None:
        return _from_rows(np.asarray(items[0], dtype), items, dtype)
    if dtype is not None or len(dtypes) == 0:
        return _from_numbers(items, float if dtype is None else dtype)
    if len(dtypes) > 1 or dtypes[0].kind != "f":
        if dtypes[-1].kind == "f" and len(items) == 0:
            return _from_numbers(items, float)
        require(len(items) > 0, _EMPTY)
    return _narrowest(items, dtypes)


@primitive(np.asarray, np.asanyarray, pure=True, lazy=True)
def _asarray(a: Value, dtype: Value = values.NONE) -> Value:
    return _array(a, dtype, copy=values.NONE)


@primitive(np.copy, np.ndarray.copy, pure=True, lazy=True)
def _copy(a: Value) -> Value:
    return _array(a)


@primitive(np.ndarray.astype, pure=True, lazy=True)
def _astype(a: Value, dtype: Value, *, copy: Value = values.const(True)) -> Value:
    return _array(a, dtype, copy=copy if values.known(copy, "copy") else values.NONE)


@compiles(np.fromiter)
def _fromiter(iter: Iterable[float], dtype: DType) -> Numbers:
    return _from_numbers(list(iter), dtype)


def _number_maker(cls: type) -> Callable[[Value], Value]:
    return lambda value: _asarray(value, values.const(cls))


_WHOLE_NUMBERS = [getattr(np, f"{sign}int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)]
for _cls in (np.float64, np.bool_, *_WHOLE_NUMBERS):
    primitive(_cls, pure=True)(_number_maker(_cls))


@primitive(np.finfo, np.iinfo, np.dtype, np.can_cast, np.issubdtype, pure=True)
def _of_constants(*arguments: Value) -> Value:
    raise Unsupported("it asks about a type that is not written as a constant or a dtype")


@primitive(np.result_type, pure=True)
def _result_type(*operands: Value) -> Value:
    typed = [
        values.known(v)
        if values.is_known(v.type) and not values.is_number(v.type)
        else elementwise.weak_dtype(v.type)
        for v in operands
    ]
    weak = [
        np.dtype(t) if values.is_known(v.type) and not values.is_number(v.type) else t
        for v, t in zip(operands, typed, strict=True)
    ]
    return values.const(elementwise.result_dtype(*weak))


@unchecked
def _progression(count: int, first: float, step: float, dtype: np.dtype) -> Numbers:
    made = uninitialised(count, dtype)
    for i in range(count):
        made[i] = first + i * step
    return made


@compiles(np.arange, pure=True)
def _arange(
    start: float, stop: float | None = None, step: float = 1, dtype: DType = None
) -> Numbers:
    if stop is None:
        start, stop = 0, start
    own = np.result_type(np.int64, np.asarray(start), np.asarray(stop), np.asarray(step))
    if own.kind == "f":
        if dtype is not None and np.dtype(dtype).kind != "f":
            refuse("arange() of floats needs a dtype of floats")
        start, step = float(start), float(step)
        count = max(0, math.ceil((float(stop) - start) / step))
        return _progression(count, start, (start + step) - start, own)
    steps = range(int(start), int(stop), int(step))
    made = _progression(len(steps), steps.start, steps.step, own)
    return made if dtype is None else _from_numbers(made, dtype)


@compiles(np.linspace, pure=True)
def _linspace(start: float, stop: float, num: int = 50, endpoint: bool = True) -> Numbers:
    start, stop, gaps = float(start), float(stop), num - 1 if endpoint else num
    made = np.arange(0.0, len(range(num))) * ((stop - start) / max(gaps, 1)) + start
    require(num >= 0, "a count is negative")
    if endpoint and num > 1:
        made[-1] = stop
    return made


@compiles(np.logspace, pure=True)
def _logspace(
    start: float, stop: float, num: int = 50, endpoint: bool = True, base: float = 10.0
) -> Numbers:
    return np.power(base, np.linspace(start, stop, num, endpoint))


@compiles(np.eye, pure=True)
def _eye(N: int, M: int | None = None, k: int = 0, dtype: DType = float) -> Numbers:
    made = np.zeros((N, N if M is None else M), dtype)
    writable_diagonal(made, k)[:] = 1
    return made


@compiles(np.identity, pure=True)
def _identity(n: int, dtype: DType = float) -> Numbers:
    return np.eye(n, dtype=dtype)


@compiles(np.diag, pure=True)
def _diag(v: Numbers, k: int = 0) -> Numbers:
    v = np.asarray(v)
    if v.ndim == 2:
        return v.diagonal(k)
    made = np.zeros((len(v) + abs(k), len(v) + abs(k)), v.dtype)
    writable_diagonal(made, k)[:] = v
    return made


@compiles(np.fill_diagonal)
def _fill_diagonal(a: Numbers, val: float) -> None:
    writable_diagonal(a, 0)[:] = val


@compiles(np.tri, pure=True)
def _tri(N: int, M: int | None = None, k: int = 0, dtype: DType = float) -> Numbers:
    return (np.arange(N)[:, None] >= np.arange(N if M is None else M) - k).astype(dtype)


@compiles(np.tril, pure=True)
def _tril(m: Numbers, k: int = 0) -> Numbers:
    return np.where(np.tri(m.shape[-2], m.shape[-1], k, bool), m, m.dtype.type(0))


@compiles(np.triu, pure=True)
def _triu(m: Numbers, k: int = 0) -> Numbers:
    return np.where(np.tri(m.shape[-2], m.shape[-1], k - 1, bool), m.dtype.type(0), m)
