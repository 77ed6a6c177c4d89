"""The module `math`. It raises where NumPy gives inf or NaN, so there compiled code gives up."""

import math
from collections.abc import Callable, Iterable

import numpy as np

from olsim.compiler.analysis.types import FLOAT64
from olsim.compiler.codegen import casts, flow, ir, numbers, values
from olsim.compiler.codegen.arrays import vector_math
from olsim.compiler.codegen.ir import Reg
from olsim.compiler.codegen.numbers import NOT_REAL, is_finite, real
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import require

_IN_LIBM = "acos acosh asin asinh atan atan2 atanh cbrt cos cosh erf erfc exp2 expm1 fmod lgamma"
_IN_LIBM += " log10 log2 nextafter remainder sin sinh tan tanh"


def _on_floats(function: Callable[..., object], write: Callable[..., Value]) -> None:
    """Its arguments are converted to floats."""

    def one(x: Value, /) -> Value:
        return write(casts.as_dtype(x, FLOAT64))

    def two(x: Value, y: Value, /) -> Value:
        return write(casts.as_dtype(x, FLOAT64), casts.as_dtype(y, FLOAT64))

    pairs = ("atan2", "fmod", "nextafter", "remainder", "copysign", "pow")
    primitive(function, pure=True)(two if function.__name__ in pairs else one)


def _from_libm(name: str) -> Callable[..., Value]:
    def write(*operands: Reg) -> Value:
        result = ir.call("double", name, *operands, memory="errno")
        flow.give_up_if(~is_finite(result), NOT_REAL)
        return real(result)

    return write


def _guarded(kernel: Callable[[Reg], Reg], refused: Callable[[Reg], Reg]) -> Callable[[Reg], Value]:
    def write(x: Reg) -> Value:
        result = kernel(x)  # before any branch, so that a later call can reuse it
        flow.give_up_if(refused(x), NOT_REAL)
        return real(result)

    return write


for _name in _IN_LIBM.split():
    _on_floats(getattr(math, _name), _from_libm(_name))
_on_floats(math.gamma, _from_libm("tgamma"))
_on_floats(math.exp, _guarded(vector_math.scalar_exp, lambda x: x > 709.78))
_on_floats(math.log1p, _guarded(vector_math.log1p, lambda x: x <= -1.0))
_on_floats(math.sqrt, _guarded(lambda x: ir.intrinsic("sqrt", x), lambda x: x < 0.0))
_on_floats(math.pow, numbers.real_power)
_on_floats(math.fabs, lambda x: real(ir.intrinsic("fabs", x)))
_on_floats(math.copysign, lambda x, y: real(ir.intrinsic("copysign", x, y)))
_on_floats(math.degrees, lambda x: real(x * (180 / math.pi)))
_on_floats(math.radians, lambda x: real(x * (math.pi / 180)))
_on_floats(math.isnan, lambda x: values.truth(x.ne(x)))
_on_floats(math.isinf, lambda x: values.truth(ir.intrinsic("fabs", x).eq(math.inf)))
_on_floats(math.isfinite, lambda x: values.truth(is_finite(x)))


def _rounding(name: str) -> Callable[[Value], Value]:
    return lambda x: numbers.to_whole(x, lambda reg: ir.intrinsic(name, reg))


for _name in ("floor", "ceil", "trunc"):
    primitive(getattr(math, _name), pure=True)(_rounding(_name))


@compiles(math.log, pure=True)
def _log(x: float, base: float | None = None, /) -> float:
    if base is not None:
        return math.log(x) / math.log(base)
    require(not x <= 0, NOT_REAL)
    return float(np.log(float(x)))


@compiles(math.hypot, pure=True)
def _hypot(*sides: float) -> float:
    length = 0.0
    for side in sides:
        length = float(np.hypot(length, float(side)))
    return length


@compiles(math.dist)
def _dist(p: Iterable[float], q: Iterable[float], /) -> float:
    length = 0.0
    for a, b in zip(p, q, strict=True):
        length = math.hypot(length, float(a) - float(b))
    return length


@compiles(math.fsum)
def _fsum(items: Iterable[float], /) -> float:
    """With partial sums that do not overlap (Shewchuk, 1997), so nothing is lost on the way."""
    partials, total = [], 0.0
    for item in items:
        x, kept = float(item), 0
        for y in partials:
            large, small = (x, y) if abs(x) >= abs(y) else (y, x)
            x = large + small
            if lost := small - (x - large):
                partials[kept] = lost
                kept += 1
        require(math.isfinite(x), NOT_REAL)
        del partials[kept:]
        partials.append(x)
    for partial in reversed(partials):
        total += partial
    return total


@compiles(math.prod)
def _prod(items: Iterable[float], /, *, start: float = 1) -> float:
    for item in items:
        start = start * item
    return start


@compiles(math.isclose, pure=True)
def _isclose(a: float, b: float, *, rel_tol: float = 1e-9, abs_tol: float = 0.0) -> bool:
    require(rel_tol >= 0 and abs_tol >= 0, "a tolerance is negative")
    a, b = float(a), float(b)
    if a == b or math.isinf(a) or math.isinf(b):
        return a == b
    return bool(abs(a - b) <= max(rel_tol * max(abs(a), abs(b)), abs_tol))


@compiles(math.ldexp, pure=True)
def _ldexp(x: float, i: int, /) -> float:
    require(type(i) is int, "ldexp needs a Python int")
    result = float(np.ldexp(float(x), i))
    require(math.isfinite(result), NOT_REAL)
    return result


@primitive(math.frexp, pure=True)
def _frexp(x: Value, /) -> Value:
    number, exponent = casts.as_dtype(x, FLOAT64), ir.stack_space("i32")
    flow.give_up_if(~is_finite(number), NOT_REAL)
    fraction = ir.call("double", "frexp", number, exponent)
    power = ir.emit("i32", f"load i32, {exponent}").to("sext", "i64")
    return values.struct(tuple, [real(fraction), values.whole(power)])


@compiles(math.modf, pure=True)
def _modf(x: float, /) -> tuple[float, float]:
    whole = float(np.trunc(float(x)))
    return math.copysign(0.0 if math.isinf(x) else float(x) - whole, x), whole


def _natural(n: int) -> int:
    n = range(n).stop
    require(n >= 0, "a count is negative")
    return n


@compiles(math.gcd, pure=True)
def _gcd(*wholes: int) -> int:
    a = 0
    for whole in wholes:
        b = abs(range(whole).stop)
        while b:
            a, b = b, a % b
    return a


@compiles(math.lcm, pure=True)
def _lcm(a: int, b: int, /) -> int:
    divisor = math.gcd(a, b)
    return abs(int(a) // divisor * int(b)) if divisor else 0


@compiles(math.isqrt, pure=True)
def _isqrt(n: int, /) -> int:
    root = int(math.sqrt(_natural(n)))
    return root - (root * root > int(n)) + ((root + 1) * (root + 1) <= int(n))


@compiles(math.perm, pure=True)
def _perm(n: int, k: int | None = None, /) -> int:
    n, k = _natural(n), _natural(n if k is None else k)
    return math.prod(range(n - k + 1, n + 1)) if k <= n else 0


@compiles(math.factorial, pure=True)
def _factorial(n: int, /) -> int:
    return math.perm(n)


@compiles(math.comb, pure=True)
def _comb(n: int, k: int, /) -> int:
    n, k = _natural(n), _natural(k)
    ways = int(k <= n)
    for i in range(min(k, n - k)):
        ways = ways * (n - i) // (i + 1)
    return ways
