"""Python's built-in functions."""

import math
import operator
from collections.abc import Callable, Iterable

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.sources import MISSING
from olsim.compiler.analysis.types import BOOL8, FLOAT64, Const, Ref
from olsim.compiler.codegen import attributes, calls, casts, ir, numbers, objects, values
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.tags import class_of, is_iterator, name_of
from olsim.compiler.codegen.values import Unsupported, Value
from olsim.compiler.library.basics import ABSENT, advance, require
from olsim.compiler.library.python.operators import method
from olsim.compiler.library.python.tables import in_any_order

Number = int | float
_DIGITS = "it rounds to tens, or to very many digits; use np.round"
Key = Callable[[object], Number] | None


@primitive(bool, pure=True)
def _bool(value: Value) -> Value:
    if values.is_number(value.type):
        return values.truth(casts.as_dtype(value, BOOL8))
    answer = attributes.special(value, "__bool__") or attributes.special(value, "__len__")
    return values.const(True) if answer is None else calls.run(bool, answer)


@primitive(float, pure=True)
def _float(value: Value) -> Value:
    if values.is_number(value.type):
        return numbers.real(casts.as_dtype(value, FLOAT64))
    return method(value, "__float__")


@primitive(int, pure=True)
def _int(value: Value) -> Value:
    return numbers.to_whole(value) if values.is_number(value.type) else method(value, "__int__")


@primitive(operator.index, pure=True)
def _index(value: Value) -> Value:
    return values.whole(casts.as_index(value))


@primitive(len, pure=True)
def _len(value: Value) -> Value:
    return method(value, "__len__")


@primitive(isinstance)
def _isinstance(value: Value, classes: Value) -> Value:
    wanted = values.known(classes, "the class in isinstance()")
    try:
        return values.const(issubclass(class_of(value.type), wanted))
    except TypeError:
        raise Unsupported("it tests for a class that only Python can test for") from None


@primitive(type)
def _type(value: Value) -> Value:
    return values.const(class_of(value.type))


@primitive(slice, pure=True, lazy=True)
def _slice(first: Value, *rest: Value) -> Value:
    bounds = [first, *rest, values.NONE] if rest else [values.NONE, first, values.NONE]
    return values.struct(slice, [bound.computed() for bound in bounds[:3]])


@primitive(getattr)
def _getattr(owner: Value, name: Value, default: Value | None = None) -> Value:
    def found() -> Value:
        return attributes.attribute(owner, str(values.known(name, "an attribute's name")))

    return (
        found()
        if default is None
        else values.either(_hasattr(owner, name).reg, found, lambda: default)
    )


@primitive(hasattr)
def _hasattr(owner: Value, name: Value) -> Value:
    text, cls = str(values.known(name, "an attribute's name")), class_of(owner.type)
    member = attributes.member_of(cls, text)
    if isinstance(owner.type, Const) or hasattr(cls, "__getattr__") or isinstance(member, property):
        raise Unsupported(f"compiled code has no hasattr or getattr for this '{text}'")
    if member is not MISSING or not isinstance(owner.type, Ref) or types.is_list(owner.type):
        return values.const(member is not MISSING)
    field = objects.load(owner, text)
    return values.dispatch(lambda one: values.const(one.type != types.UNSET), [field])


@primitive(iter)
def _iter(value: Value) -> Value:
    if is_iterator(value.type):
        return value
    if hasattr(class_of(value.type), "__getitem__") and not hasattr(
        class_of(value.type), "__iter__"
    ):
        raise Unsupported(f"it loops over {name_of(value.type)}, which has no __iter__")
    return method(value, "__iter__")


@compiles(next)
def _next(iterator: Iterable[object], default: object = ABSENT) -> object:
    pair = advance(iterator)
    if pair is not None:
        return pair[0]
    if default is ABSENT:
        raise StopIteration
    return default


@compiles(pow, pure=True)
def _pow(base: Number, exp: Number) -> Number:
    return base**exp


@compiles(divmod, pure=True)
def _divmod(a: Number, b: Number) -> tuple[Number, Number]:
    return a // b, a % b


@primitive(round, pure=True)
def _round(number: Value, ndigits: Value = values.NONE) -> Value:
    cls = class_of(number.type)
    if ndigits.type == types.NONE and values.is_number(number.type) and cls is not np.bool_:
        return numbers.to_whole(number, lambda reg: ir.intrinsic("rint", reg))
    if cls is np.float64:
        return calls.run(np.round, number, ndigits)
    if cls is float:
        return calls.run(_round_float, number, ndigits)
    if cls is int:
        return calls.run(_round_whole, number, ndigits)
    raise Unsupported(f"it rounds {name_of(number.type)} to digits; use np.round")


def _round_whole(number: int, digits: int) -> int:
    require(range(digits).stop >= 0, _DIGITS)
    return number


def _round_float(number: float, digits: int) -> float:
    """Python rounds the exact value, so the product's own error decides what looks like a tie."""
    require(0 <= digits <= 18, _DIGITS)
    scale = float(10 ** range(digits).stop)
    scaled = number * scale
    require(abs(scaled) < 2.0**51 or not math.isfinite(number), _DIGITS)
    nearest, error = np.rint(scaled), _error_of_product(number, scale)
    if abs(scaled - nearest) == 0.5 and error:
        nearest = np.ceil(scaled) if error > 0 else np.floor(scaled)
    return float(nearest) / scale


@primitive()
def _error_of_product(a: Value, b: Value) -> Value:
    return numbers.real(ir.intrinsic("fma", a.reg, b.reg, -(a.reg * b.reg)))


@compiles(sum)
def _sum(items: Iterable[Number], /, start: Number = 0) -> Number:
    for item in in_any_order(items):
        start = start + item
    return start


@compiles(any)
def _any(items: Iterable[object]) -> bool:
    for item in items:  # noqa: SIM110
        if item:
            return True
    return False


@compiles(all)
def _all(items: Iterable[object]) -> bool:
    for item in items:  # noqa: SIM110
        if not item:
            return False
    return True


def _best(
    beats: Callable[..., bool], given: tuple[Number, ...], key: Key, default: object
) -> object:
    """As in Python, an item stays until a later one beats it, NaN or not."""
    if len(given) == 2 and key is None:
        return given[1] if beats(given[1], given[0]) else given[0]
    items = given[0] if len(given) == 1 else given
    pair = advance(iter(in_any_order(items) if key is None else items))
    if pair is None:
        if default is ABSENT:
            raise ValueError
        return default
    best, rest = pair
    mark = best if key is None else key(best)
    for item in rest:
        own = item if key is None else key(item)
        if beats(own, mark):
            best, mark = item, own
    return best


@compiles(min, pure=True)
def _min(*given: Number, key: Key = None, default: object = ABSENT) -> object:
    return _best(operator.lt, given, key, default)


@compiles(max, pure=True)
def _max(*given: Number, key: Key = None, default: object = ABSENT) -> object:
    return _best(operator.gt, given, key, default)


@primitive(int.bit_length, pure=True)
def _bit_length(number: Value) -> Value:
    size = calls.run(abs, number).reg
    return values.whole(ir.whole(64) - ir.intrinsic("ctlz", size, ir.FALSE))


@primitive(int.bit_count, pure=True)
def _bit_count(number: Value) -> Value:
    return values.whole(ir.intrinsic("ctpop", calls.run(abs, number).reg))


@compiles(float.is_integer, pure=True)
def _is_integer(number: float) -> bool:
    return bool(np.isfinite(number) and np.floor(number) == number)
