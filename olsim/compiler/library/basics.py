"""What the library's own Python can say that ordinary Python cannot."""

from collections.abc import Callable, Iterable

import numpy as np

from olsim.compiler.analysis.types import FLOAT64, Array, Layout, Scalar
from olsim.compiler.codegen import calls, casts, flow, ir, objects, values
from olsim.compiler.codegen.arrays import elementwise, vector_math
from olsim.compiler.codegen.program import program
from olsim.compiler.codegen.registry import primitive
from olsim.compiler.codegen.tags import Stepping, is_sequence
from olsim.compiler.codegen.values import Unsupported, Value

Numbers = np.ndarray
Axis = int | None
Extents = int | tuple[int, ...]
DType = np.dtype | type | None
ABSENT = object()  # the default of an argument for which None is a value


@primitive()
def refuse(reason: Value) -> Value:
    """Stops the compiling, if this line can be reached for the types at hand."""
    raise Unsupported(values.known(reason))


@primitive()
def require(condition: Value, reason: Value) -> Value:
    """Gives the round to Python unless the condition holds."""
    flow.give_up_if(~calls.run(bool, condition).reg, str(values.known(reason)))
    return values.NONE


@primitive()
def stepping(step: Value, *state: Value) -> Value:
    """An iterator. `step(*state)` gives the next item and the next iterator, or else None."""
    return values.struct(Stepping(values.known(step)), [objects.settled(v) for v in state])


@primitive()
def advance(iterator: Value) -> Value:
    return calls.advance(iterator)


@primitive()
def has_fixed_length(items: Value) -> Value:
    """Whether this is a tuple, or a list that is written in the call."""
    return values.const(is_sequence(items.type))


@primitive()
def new_list(cls: Value) -> Value:
    return objects.new_list(program().site(), values.known(cls))


def listed(items: Iterable[object], cls: type) -> list[object]:
    """In a new container of one of the classes that are laid out as lists."""
    made = new_list(cls)
    for item in items:
        list.append(made, item)
    return made


@primitive()
def has_adjacent_items(array: Value) -> Value:
    """Whether each row is known to be contiguous."""
    return values.const(isinstance(array.type, Array) and array.type.layout != Layout.STRIDED)


@primitive()
def multiply_add(a: Value, b: Value, c: Value) -> Value:
    operands = (casts.as_dtype(number, FLOAT64) for number in (a, b, c))
    return Value(Scalar(FLOAT64), (vector_math.multiply_add(*operands),))


def integer(value: Value, what: str) -> int:
    """A whole number that must be known while compiling."""
    number = values.known(value, what)
    if not isinstance(number, int | np.integer):
        raise Unsupported(f"{what} must be a whole number")
    return int(number)


def axis_of(axis: Value, ndim: int) -> int:
    number = integer(axis, "an axis")
    if not -ndim <= number < ndim:
        raise values.WouldRaise("an axis is out of range")
    return number % ndim


def axes_of(axes: Value, ndim: int) -> list[int]:
    if axes.type == values.NONE.type:
        return list(range(ndim))
    found = [axis_of(axis, ndim) for axis in (axes.items if is_sequence(axes.type) else [axes])]
    if len(set(found)) < len(found):
        raise values.WouldRaise("an axis is repeated")
    return found


def dtype_of(dtype: Value) -> np.dtype:
    try:
        return casts.supported(np.dtype(values.known(dtype, "a dtype")))
    except TypeError:
        raise values.WouldRaise("that is not a dtype") from None


def extents_of(shape: Value) -> list[ir.Reg]:
    return [casts.as_index(n) for n in (shape.items if is_sequence(shape.type) else [shape])]


def with_array(value: Value, write: Callable[[Value], Value]) -> Value:
    """Calls `write` with a value as NumPy takes it: an array, or else a NumPy number."""
    value = elementwise.as_array(value)
    if isinstance(value.type, Array):
        return write(value)
    return values.dispatch(
        write, [value if not values.is_number(value.type) else calls.run(np.asarray, value)]
    )
