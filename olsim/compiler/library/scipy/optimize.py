"""The bracketing root finders of `scipy.optimize`, which try the same points as SciPy's."""

from collections.abc import Callable

import numpy as np
from scipy import optimize

from olsim.compiler.codegen.registry import compiles
from olsim.compiler.library.basics import require

Function = Callable[..., float]
_XTOL, _RTOL = 2e-12, 4 * float(np.finfo(float).eps)
_FAILED = "a search for a root fails"


def _at(f: Function, x: float, args: tuple[object, ...]) -> np.float64:
    value = float(f(float(x), *args) if isinstance(args, tuple) else f(float(x), args))
    require(value == value, _FAILED)
    return np.float64(value)


def _require_bracket(left: float, right: float, xtol: float, rtol: float, maxiter: int) -> None:
    brackets = left == 0 or right == 0 or (left < 0) != (right < 0)
    require(brackets and xtol > 0 and rtol >= _RTOL and maxiter > 0, _FAILED)


@compiles(optimize.bisect)
def _bisect(
    f: Function,
    a: float,
    b: float,
    args: tuple[object, ...] = (),
    xtol: float = _XTOL,
    rtol: float = _RTOL,
    maxiter: int = 100,
) -> float:
    a, b = float(a), float(b)
    left, right, step = _at(f, a, args), _at(f, b, args), b - a
    _require_bracket(left, right, xtol, rtol, maxiter)
    if left == 0 or right == 0:
        return a if left == 0 else b
    for _ in range(maxiter):
        step /= 2
        middle = a + step
        value = _at(f, middle, args)
        if value == 0 or abs(step) < xtol + rtol * abs(middle):
            return middle
        a = middle if (value < 0) == (left < 0) else a
    raise RuntimeError


@compiles(optimize.brentq)
def _brentq(
    f: Function,
    a: float,
    b: float,
    args: tuple[object, ...] = (),
    xtol: float = _XTOL,
    rtol: float = _RTOL,
    maxiter: int = 100,
) -> float:
    """Brent's method. The root lies between `x` and `far`, and `old` is the point before `x`."""
    old, x = np.float64(a), np.float64(b)
    f_old, f_x = _at(f, old, args), _at(f, x, args)
    _require_bracket(f_old, f_x, xtol, rtol, maxiter)
    if f_old == 0 or f_x == 0:
        return float(old if f_old == 0 else x)
    far, f_far, step, old_step = old, f_old, x - old, x - old
    for _ in range(maxiter):
        if f_x != 0 and (f_old < 0) != (f_x < 0):
            far, f_far, step, old_step = old, f_old, x - old, x - old
        if abs(f_far) < abs(f_x):
            old, x, far, f_old, f_x, f_far = x, far, x, f_x, f_far, f_x
        least, half = (xtol + rtol * abs(x)) / 2, (far - x) / 2
        if f_x == 0 or abs(half) < least:
            return float(x)
        if old == far:
            guess = -f_x * (x - old) / (f_x - f_old)
        else:
            near, distant = (f_old - f_x) / (old - x), (f_far - f_x) / (far - x)
            guess = -f_x * (f_far * distant - f_old * near) / (distant * near * (f_far - f_old))
        improves = abs(old_step) > least and abs(f_x) < abs(f_old)
        if improves and 2 * abs(guess) < min(abs(old_step), 3 * abs(half) - least):
            old_step, step = step, guess
        else:
            old_step = step = half
        old, f_old = x, f_x
        x += step if abs(step) > least else least if half > 0 else -least
        f_x = _at(f, x, args)
    raise RuntimeError
