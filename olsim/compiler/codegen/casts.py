"""Numbers from one of NumPy's types to another."""

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import INT64, Const, Scalar, slot_of
from olsim.compiler.codegen import flow, ir, values
from olsim.compiler.codegen.ir import Reg
from olsim.compiler.codegen.tags import name_of
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise

TOO_BIG = "a whole number outgrows 64 bits; use floats, such as 2.0 ** t"


def supported(dtype: np.dtype) -> np.dtype:
    if not types.is_supported(dtype):
        raise Unsupported(f"it computes in {dtype}; use NumPy's default, float64")
    return np.dtype(dtype.str)


def cast(items: Reg, source: np.dtype, target: np.dtype) -> Reg:
    """As `astype` does, except that it gives up on a float that no whole number can hold."""
    slot, signed = slot_of(target), source.kind == "i"
    if items.element == slot:
        return items
    if target.kind == "b":
        return items.ne(0)
    if target.kind == "f":
        return items.to("sitofp" if signed else "uitofp", slot)
    if source.kind == "f":
        limits = np.iinfo(target)
        inside = (items > limits.min - 1.0) & (items < limits.max + 1.0)
        flow.give_up_if(~inside, "a float is NaN, or outgrows 64 bits as a whole number")
        return items.to("fptosi" if target.kind == "i" else "fptoui", slot)
    wider = source.kind == "b" or target.itemsize > source.itemsize
    return items.to("trunc" if not wider else "sext" if signed else "zext", slot)


def as_dtype(number: Value, target: np.dtype, *, wraps: bool = False) -> Reg:
    """A number, or a union of them. Unless it `wraps`, one that is out of range gives up."""

    def one(number: Value) -> Value:
        if isinstance(number.type, Const) and isinstance(
            number.type.value, int | float | np.generic
        ):
            try:
                with np.errstate(all="raise"):
                    exact = np.array(np.asarray(number.type.value).item(), target).item()
                return Value(Scalar(target), (ir.constant(slot_of(target), exact),))
            except (ArithmeticError, ValueError):
                pass
        kind = values.number_type(number.type)
        if kind is None:
            is_int = isinstance(number.type, Const) and isinstance(number.type.value, int)
            problem = Unsupported if is_int or number.type != types.NONE else WouldRaise
            raise problem(TOO_BIG if is_int else f"it uses {name_of(number.type)} as a number")
        reg = cast(number.reg, kind.dtype, target)
        narrows = target.kind in "iu" and kind.dtype.kind in "iu"
        exposed = ir.current().checked and (kind.python or not wraps)
        if narrows and exposed and not np.can_cast(kind.dtype, target):
            lost = exact_whole(reg, target).ne(exact_whole(number.reg, kind.dtype))
            flow.give_up_if(lost, f"a whole number does not fit in {target}")
        return Value(Scalar(target), (reg,))

    return values.dispatch(one, [number]).parts[0]


def exact_whole(items: Reg, dtype: np.dtype) -> Reg:
    """In a type that holds both signed and unsigned numbers."""
    return items.to("sext" if dtype.kind == "i" else "zext", "i128")


def as_index(number: Value) -> Reg:
    """A whole number, as `range` and an array's shape need."""

    def one(number: Value) -> Value:
        kind = values.number_type(number.type)
        if kind and (kind.dtype.kind == "f" or kind == Scalar(types.BOOL8)):
            raise WouldRaise(f"it uses {name_of(number.type)} where a whole number is needed")
        return Value(types.INT, (as_dtype(number, INT64),))

    return values.dispatch(one, [number]).parts[0]
