"""Python's operators, on numbers, arrays and objects with special methods."""

import functools
import operator
from collections.abc import Callable

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import Array, Const, Ref, Rng
from olsim.compiler.codegen import attributes, calls, numbers, values
from olsim.compiler.codegen.arrays import elementwise
from olsim.compiler.codegen.registry import primitive
from olsim.compiler.codegen.tags import class_of, name_of
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise

_ARITHMETIC = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "pow": np.power,
    "matmul": np.matmul,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
# Each with the comparison that asks the same of the other side.
_COMPARISONS = {
    "lt": (np.less, "gt"),
    "le": (np.less_equal, "ge"),
    "eq": (np.equal, "eq"),
    "ne": (np.not_equal, "ne"),
    "gt": (np.greater, "lt"),
    "ge": (np.greater_equal, "le"),
}
_UNARY = {"neg": np.negative, "pos": np.positive, "invert": np.invert, "abs": np.absolute}
_UNANSWERED = Const(NotImplemented)


def _is_python_number(value: Value) -> bool:
    return class_of(value.type) in (bool, int, float)


def _is_numeric(value: Value) -> bool:
    return _is_python_number(value) or values.is_number(value.type)


def _overrides_numpy(value: Value) -> bool:
    return not isinstance(value.type, Array) and hasattr(class_of(value.type), "__array_ufunc__")


def _on_arrays(ufunc: np.ufunc, a: Value, b: Value, **out: Value) -> Value:
    if _overrides_numpy(b):
        override = attributes.member_of(class_of(b.type), "__array_ufunc__")
        return calls.run(override, b, values.const(ufunc), values.const("__call__"), a, b, **out)
    if ufunc is np.matmul:
        if out:
            raise Unsupported("compiled code has no @=; write a = a @ b")
        return calls.run(np.matmul, a, b)
    exponent = b.type.value if isinstance(b.type, Const) and _is_python_number(b) else None
    if ufunc is np.power and isinstance(a.type, Array) and a.type.dtype.kind == "b":
        raise Unsupported("it takes a power of a mask; convert it to float")
    # NumPy turns these two into cheaper operations as well.
    if ufunc is np.power and exponent in (2, 0.5) and getattr(a.type, "dtype", 0) == types.FLOAT64:
        result = elementwise.apply(np.square if exponent == 2 else np.sqrt, [a])
    else:
        result = elementwise.apply(ufunc, [a, b])
    return values.dispatch(elementwise.write_result, [a, result]) if out else result


def _binary(name: str, reflected: str, ufunc: np.ufunc, a: Value, b: Value) -> Value:
    def single(a: Value, b: Value) -> Value:
        if _is_numeric(a) and _is_numeric(b) and ufunc is not np.matmul:
            plain = _is_python_number(a) and _is_python_number(b)
            return numbers.binary(ufunc, a, b) if plain else elementwise.apply(ufunc, [a, b])
        return _by_methods(name, reflected, a, b)

    if any(isinstance(v.type, Array) for v in (a, b)) and not _overrides_numpy(a):
        if name in ("eq", "ne") and types.NONE in (a.type, b.type):
            raise Unsupported("it compares an array with None by ==; use is")
        return _on_arrays(ufunc, a, b)
    return values.dispatch(single, [a, b.computed()])


def _by_methods(name: str, reflected: str, a: Value, b: Value) -> Value:
    left, right = class_of(a.type), class_of(b.type)
    scalars = any(issubclass(cls, np.generic) for cls in (left, right))
    if scalars and name != "mul" and {left, right} & {list, tuple, range}:
        return elementwise.apply(_ARITHMETIC.get(name) or _COMPARISONS[name][0], [a, b])
    tries = [(a, name, b), (b, reflected, a)]
    for owner, method, other in tries[
        :: -1 if left is not right and issubclass(right, left) else 1
    ]:
        cls = class_of(owner.type)
        inherited = getattr(cls, f"__{method}__", None) is getattr(object, f"__{method}__", 0)
        if method == "ne" and inherited and cls.__eq__ is not object.__eq__:
            return calls.run(operator.not_, calls.run(operator.eq, a, b))
        if not (inherited or _is_numeric(owner) or isinstance(owner.type, Const)):
            result = attributes.special(owner, f"__{method}__", other)
            if result is not None and result.type != _UNANSWERED:
                return result
    if name in ("eq", "ne"):
        same = _is(a, b)
        return same if name == "eq" else calls.run(operator.not_, same)
    problem = Unsupported if str in (left, right) else WouldRaise
    raise problem(f"it takes '{name}' of {name_of(a.type)} and {name_of(b.type)}")


def _in_place(name: str, ufunc: np.ufunc, a: Value, b: Value) -> Value:
    if isinstance(a.type, Array):
        a = a.computed()
        return _on_arrays(ufunc, a, b, out=values.struct(tuple, [a]))
    own = None if _is_numeric(a) else attributes.special(a, f"__i{name}__", b)
    answered = own is not None and own.type != _UNANSWERED
    return own if answered else _binary(name, f"r{name}", ufunc, a, b)


def _unary(name: str, ufunc: np.ufunc, value: Value) -> Value:
    def single(value: Value) -> Value:
        if _is_python_number(value):
            return numbers.unary(ufunc, value)
        if _is_numeric(value) or isinstance(value.type, Array):
            return elementwise.apply(ufunc, [value])
        return method(value, f"__{name}__")

    return values.dispatch(single, [value])


def method(owner: Value, name: str, *arguments: Value) -> Value:
    """A special method that Python needs the object to have."""
    result = attributes.special(owner, name, *arguments)
    if result is None:
        raise WouldRaise(f"{name_of(owner.type)} has no {name.strip('_')}")
    return result


def _register(function: object, write: Callable[..., Value], *, pure: bool = True) -> None:
    primitive(function, pure=pure, lazy=True)(lambda *operands: write(*operands))


for _name, _ufunc in _ARITHMETIC.items():
    _register(
        getattr(operator, f"__{_name}__"), functools.partial(_binary, _name, f"r{_name}", _ufunc)
    )
    _register(
        getattr(operator, f"__i{_name}__"), functools.partial(_in_place, _name, _ufunc), pure=False
    )
for _name, (_ufunc, _reflected) in _COMPARISONS.items():
    _register(getattr(operator, _name), functools.partial(_binary, _name, _reflected, _ufunc))
for _name, _ufunc in _UNARY.items():
    _register(getattr(operator, _name), functools.partial(_unary, _name, _ufunc))
_register(abs, functools.partial(_unary, "abs", np.absolute))


@primitive(operator.is_)
def _is(a: Value, b: Value) -> Value:
    if class_of(a.type) is not class_of(b.type):
        return values.const(False)
    if isinstance(a.type, Ref | Rng) or class_of(a.type) in (bool, np.bool_):
        return values.truth(a.reg.eq(b.reg))
    constants = isinstance(a.type, Const) and isinstance(b.type, Const)
    if constants and not issubclass(class_of(a.type), int | float | str | np.generic):
        return values.const(a.type == b.type)
    raise Unsupported(
        f"it asks whether {name_of(a.type)} is another; compare with ==, or keep a flag"
    )


@primitive(operator.not_, pure=True)
def _not(value: Value) -> Value:
    return values.truth(~calls.run(bool, value).reg)


@primitive(operator.getitem, pure=True)
def _getitem(container: Value, key: Value) -> Value:
    return method(container, "__getitem__", key)


@primitive(operator.setitem, lazy=True)
def _setitem(container: Value, key: Value, value: Value) -> Value:
    return method(container.computed(), "__setitem__", key.computed(), value)


@primitive(operator.delitem)
def _delitem(container: Value, key: Value) -> Value:
    return method(container, "__delitem__", key)


@primitive(operator.contains, pure=True)
def _contains(container: Value, item: Value) -> Value:
    answer = attributes.special(container, "__contains__", item)
    return calls.run(bool, answer or calls.run(holds, container, item))


def holds(items: list[object], item: object) -> bool:
    for other in items:
        if other == item:
            return True
        # Python also asks whether they are the same object, which matters for NaN.
        if isinstance(item, float) and item != item:
            raise ValueError
    return False
