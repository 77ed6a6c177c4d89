"""NumPy's functions that work item by item."""

from collections.abc import Callable, Sequence

import numpy as np

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import BOOL8, Array
from olsim.compiler.codegen import calls, ir, values
from olsim.compiler.codegen.arrays import elementwise, kernels
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Unsupported, Value
from olsim.compiler.library.basics import Numbers, refuse

_THROUGH_NUMPY = """
    arccos arccosh arcsin arcsinh arctan arctan2 arctanh bitwise_count cbrt cos cosh deg2rad degrees
    exp2 expm1 float_power fmax fmin fmod gcd heaviside hypot lcm ldexp log10 log2 logaddexp
    logaddexp2 nextafter rad2deg radians signbit sin sinh spacing tan tanh
"""
UFUNCS = [*kernels.KERNELS, *(getattr(np, name) for name in _THROUGH_NUMPY.split())]


def register(ufunc: np.ufunc) -> None:
    def write(*given: Value, out: Value = values.NONE, where: Value | None = None) -> Value:
        if len(given) == ufunc.nin + 1:
            *given, out = given
        if len(given) != ufunc.nin:
            raise values.WouldRaise(f"'{ufunc.__name__}' takes {ufunc.nin} arguments")
        result = elementwise.apply(ufunc, given)
        out = (out.items[0] if out.tag is tuple else out).computed()
        if not isinstance(out.type, Array):
            if out.type != types.NONE or where:
                raise Unsupported("'where' needs 'out', and 'out' must be an array")
            return result
        result = calls.run(np.where, where, result, out) if where else result
        return values.dispatch(elementwise.write_result, [out, result])

    primitive(ufunc, pure=True, lazy=True)(write)


for _ufunc in UFUNCS:
    register(_ufunc)


def _common(count: int) -> Callable[..., Sequence[np.dtype]]:
    return lambda *weak: [elementwise.result_dtype(*weak[-count:])]


@primitive(np.where, pure=True, lazy=True)
def _where(condition: Value, x: Value | None = None, y: Value | None = None, /) -> Value:
    if x is None or y is None:
        return calls.run(np.nonzero, condition)

    def write(dtypes: Sequence[np.dtype], given: Sequence[Value]) -> Value:
        operands = list(map(elementwise.operand, given, [BOOL8, dtypes[0], dtypes[0]]))
        return elementwise.combined(ir.select, operands, dtypes[0]).value

    return elementwise.promoting(_common(2), write, [condition, x, y])


@primitive(np.clip, np.ndarray.clip, pure=True, lazy=True)
def _clip(
    a: Value,
    a_min: Value = values.NONE,
    a_max: Value = values.NONE,
    out: Value = values.NONE,
    *,
    min: Value = values.NONE,
    max: Value = values.NONE,
) -> Value:
    if not isinstance(a.type, Array):
        a = calls.run(np.asarray, a)
    result = a
    for ufunc, bound in (
        (np.maximum, a_min),
        (np.maximum, min),
        (np.minimum, a_max),
        (np.minimum, max),
    ):
        result = result if bound.type == types.NONE else calls.run(ufunc, result, bound)
    if out.type != types.NONE:
        return values.dispatch(elementwise.write_result, [out.computed(), result])
    return calls.run(np.copy, a) if result is a else result


@compiles(np.round, np.around, np.ndarray.round, pure=True)
def _round(a: Numbers, decimals: int = 0) -> Numbers:
    a = np.asarray(a)
    if a.dtype.kind != "f":
        if a.dtype.kind == "b" or decimals < 0:
            raise ValueError
        refuse("it rounds whole numbers; leave that out")
    if decimals < 0:
        return np.rint(a / 10.0**-decimals) * 10.0**-decimals
    return np.rint(a * 10.0**decimals) / 10.0**decimals


@compiles(np.isclose, pure=True)
def _isclose(
    a: Numbers, b: Numbers, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> Numbers:
    a, b = np.asarray(a), np.asarray(b, float)
    close = (np.abs(a - b) <= atol + rtol * np.abs(b)) & np.isfinite(b) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@compiles(np.allclose, pure=True)
def _allclose(
    a: Numbers, b: Numbers, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    return bool(np.all(np.isclose(a, b, rtol, atol, equal_nan)))


@compiles(np.array_equal, pure=True)
def _array_equal(a1: Numbers, a2: Numbers) -> bool:
    a1, a2 = np.asarray(a1), np.asarray(a2)
    return a1.ndim == a2.ndim and a1.shape == a2.shape and bool(np.all(a1 == a2))


@compiles(np.nan_to_num, pure=True)
def _nan_to_num(
    x: Numbers, *, nan: float = 0.0, posinf: float | None = None, neginf: float | None = None
) -> Numbers:
    x, largest = np.asarray(x), np.finfo(float).max
    if x.dtype.kind != "f":
        return x.copy()
    high, low = largest if posinf is None else posinf, -largest if neginf is None else neginf
    return np.where(x != x, nan, np.where(x == np.inf, high, np.where(x == -np.inf, low, x)))


@compiles(np.isposinf, pure=True)
def _isposinf(x: Numbers) -> Numbers:
    return np.equal(x, np.inf)


@compiles(np.isneginf, pure=True)
def _isneginf(x: Numbers) -> Numbers:
    return np.equal(x, -np.inf)


@compiles(np.ufunc.outer)
def _outer(ufunc: np.ufunc, a: Numbers, b: Numbers) -> Numbers:
    a, b = np.asarray(a), np.asarray(b)
    return ufunc(a.reshape(a.shape + (1,) * b.ndim), b)


@compiles(np.ufunc.at)
def _at(ufunc: np.ufunc, a: Numbers, indices: Numbers, b: Numbers) -> None:
    if isinstance(indices, tuple) or a.ndim != 1 or np.asarray(indices).dtype.kind == "b":
        refuse("compiled code has 'at' only for a vector and its indices; write a loop")
    places = np.atleast_1d(np.array(indices))
    amounts = np.broadcast_to(b, places.shape).flatten()
    for i, place in enumerate(places.ravel()):
        a[place] = ufunc(a[place], amounts[i])
