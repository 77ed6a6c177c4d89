"""Arithmetic on Python's own numbers, which raise or grow where NumPy's wrap round or give NaN."""

import math
from collections.abc import Callable

import numpy as np

from olsim.compiler.analysis.types import BOOL, BOOL8, FLOAT, FLOAT64, INT, INT64
from olsim.compiler.codegen import casts, flow, ir, values
from olsim.compiler.codegen.arrays import kernels
from olsim.compiler.codegen.casts import TOO_BIG
from olsim.compiler.codegen.ir import Reg
from olsim.compiler.codegen.tags import class_of
from olsim.compiler.codegen.values import Value, WouldRaise

_BY_ZERO = "it divides by zero"
NOT_REAL = "a result is infinite or not a real number"
_OVERFLOWING = {np.add: "sadd", np.subtract: "ssub", np.multiply: "smul"}
_BITWISE = (np.bitwise_and, np.bitwise_or, np.bitwise_xor)
_DIVISIONS = (np.divide, np.floor_divide, np.remainder)


def is_finite(number: Reg) -> Reg:
    return ir.intrinsic("fabs", number) < math.inf


def real(reg: Reg) -> Value:
    return Value(FLOAT, (reg,))


def _plain(ufunc: np.ufunc, dtype: np.dtype, *operands: Reg) -> Reg:
    kernel = kernels.kernel_of(
        ufunc, ufunc.resolve_dtypes((*[dtype] * ufunc.nin, None)), single=True
    )
    assert kernel is not None
    return kernel(*operands)


def _without_overflow(name: str, a: Reg, b: Reg) -> Reg:
    if not ir.current().checked:
        return a.op(f"{name[1:]} nsw", b)
    both = ir.intrinsic(f"{name}.with.overflow", a, b, result="{i64, i1}")
    flow.give_up_if(ir.emit("i1", f"extractvalue {both}, 1"), TOO_BIG)
    return ir.emit("i64", f"extractvalue {both}, 0")


def real_power(base: Reg, exponent: Reg) -> Value:
    result = ir.intrinsic("pow", base, exponent)
    flow.give_up_if(~is_finite(result) & is_finite(base) & is_finite(exponent), NOT_REAL)
    return real(result)


def _whole_power(base: Reg, exponent: Reg) -> Value:
    def as_real() -> Value:
        return real_power(base.to("sitofp", "double"), exponent.to("sitofp", "double"))

    def as_whole() -> Value:
        if exponent.known == 2:
            return Value(INT, (_without_overflow("smul", base, base),))
        flow.give_up_if(ir.intrinsic("fabs", as_real().reg) > 0.999 * 2.0**63, TOO_BIG)
        return Value(INT, (_plain(np.power, INT64, base, exponent),))

    return values.either(exponent < 0, as_real, as_whole)


def _of_wholes(ufunc: np.ufunc, a: Reg, b: Reg) -> Value:
    if ufunc in _OVERFLOWING:
        return Value(INT, (_without_overflow(_OVERFLOWING[ufunc], a, b),))
    if ufunc is np.power:
        return _whole_power(a, b)
    if ufunc is np.floor_divide:
        flow.give_up_if(a.eq(-(2**63)) & b.eq(-1), TOO_BIG)
    if ufunc in (np.left_shift, np.right_shift):
        flow.give_up_if(b < 0, "it shifts by a negative count")
    result = _plain(ufunc, INT64, a, b)
    if ufunc is np.left_shift:
        flow.give_up_if(_plain(np.right_shift, INT64, result, b).ne(a), TOO_BIG)
    return Value(INT, (result,))


def binary(ufunc: np.ufunc, left: Value, right: Value) -> Value:
    """The operator that `ufunc` stands for."""
    classes = {class_of(left.type), class_of(right.type)}
    if classes == {bool} and ufunc in _BITWISE:
        return Value(BOOL, (_plain(ufunc, BOOL8, left.reg, right.reg),))
    dtype = FLOAT64 if float in classes or ufunc is np.divide else INT64
    a, b = casts.as_dtype(left, dtype), casts.as_dtype(right, dtype)
    if ufunc in kernels.COMPARISONS:
        if classes == {int, float}:  # Python compares them exactly.
            whole = a if class_of(left.type) is int else b
            if whole.known is None or abs(whole.known) >= 2.0**53:
                flow.give_up_if(ir.intrinsic("fabs", whole) >= 2.0**53, TOO_BIG)
        return Value(BOOL, (_plain(ufunc, dtype, a, b),))
    if ufunc in _DIVISIONS and not b.known:
        flow.give_up_if(b.eq(0), _BY_ZERO)
    if dtype == INT64:
        return _of_wholes(ufunc, a, b)
    if ufunc in (*_BITWISE, np.left_shift, np.right_shift):
        raise WouldRaise("it takes the bits of a float")
    return real_power(a, b) if ufunc is np.power else real(_plain(ufunc, FLOAT64, a, b))


def unary(ufunc: np.ufunc, number: Value) -> Value:
    if class_of(number.type) is float:
        if ufunc is np.invert:
            raise WouldRaise("it takes the bits of a float")
        return real(_plain(ufunc, FLOAT64, number.reg))
    whole = casts.as_dtype(number, INT64)
    if ufunc in (np.negative, np.absolute):
        flow.give_up_if(whole.eq(-(2**63)), TOO_BIG)
    return Value(INT, (_plain(ufunc, INT64, whole),))


def to_whole(number: Value, rounding: Callable[[Reg], Reg] = lambda reg: reg) -> Value:
    """As a Python int. A float is first rounded, and then cut towards 0."""
    if issubclass(class_of(number.type), float):
        return Value(INT, (casts.cast(rounding(number.reg), FLOAT64, INT64),))
    return Value(INT, (casts.as_dtype(number, INT64),))
