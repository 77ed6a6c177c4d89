"""Runs a few lines both compiled and in Python, and compares all that they leave behind."""

import collections
import copy
import functools
import math
import re
import textwrap
import types
import warnings

import numpy as np

from olsim.compiler.refusals import CannotCompile, NeedsPython, Recompiled
from olsim.compiler.runtime.loop import Loop
from olsim.core.plugin import Plugin

PRELUDE = """
import bisect, collections, copy, dataclasses, functools, heapq, itertools, math, operator
import statistics
from collections import Counter, OrderedDict, defaultdict, deque
from typing import NamedTuple
import numpy as np

class Pair(NamedTuple):
    low: float
    high: float = 1.0

@dataclasses.dataclass
class Tally:
    total: float = 0
    seen: list = dataclasses.field(default_factory=list)

    def add(self, value):
        self.total += value
        self.seen.append(value)
        return self.total

    def __enter__(self):
        return self.add(1)

    def __exit__(self, *raised):
        self.add(10)

def relay(function, *given, **named):
    return function(*given, **named)

def options(first, **named):
    named.pop("unwanted", None)
    return first, named.get("rate", 0.5), named
"""


def run_compiled(root, first=1):
    before = copy.deepcopy(vars(root))
    try:
        return _run_once(root, first)
    except Recompiled:
        vars(root).update(before)
        return _run_once(root, first)


def _run_once(root, first):
    loop = Loop(root, Plugin, lambda: None)
    if loop.code.blockers:
        raise CannotCompile(*loop.code.blockers)
    loop.play(first, first)
    loop.unpack()
    return root


def class_for(lines, names):
    """A class whose `play` runs the lines, the last an expression, on attributes of these names."""
    lines = lines.replace("; ", "\n").replace("\\n", "\n")
    *body, last = lines.splitlines()
    used = [name for name in names if re.search(rf"\b{name}\b", lines)]
    code = [*(f"{name} = self.{name}" for name in used), *body, f"self.result = {last}"]
    space = {"__name__": "probe"}
    imports = "".join(f"import {name}\n" for name in set(re.findall(r"scipy\.\w+", lines)))
    text = f"{imports}{PRELUDE}\nclass Probe:\n  def play(self, first, last):\n"
    text += textwrap.indent("\n".join([*code, "return last"]), "    ")
    exec(compile(text, "<probe>", "exec"), space)
    return space["Probe"]


def assert_same(found, wanted, path="result", rtol=1e-9):
    assert type(found) is type(wanted) or is_scalar_array(found, wanted), (path, found, wanted)
    if isinstance(wanted, np.ndarray | np.generic | float):
        found, wanted = np.asarray(found), np.asarray(wanted)
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape), (path, found, wanted)
        if wanted.dtype.kind == "f":
            scale = np.abs(wanted[np.isfinite(wanted)]).max(initial=1.0)
            np.testing.assert_allclose(
                found, wanted, rtol, 1e-12 * scale * bool(rtol), err_msg=path
            )
        else:
            np.testing.assert_array_equal(found, wanted, path)
    elif isinstance(wanted, dict):
        assert_same(list(found.items()), list(wanted.items()), path, rtol)
    elif isinstance(wanted, types.FunctionType | types.MethodType | functools.partial):
        assert_same(found(2.0), wanted(2.0), path, rtol)
    elif isinstance(wanted, list | tuple | collections.deque):
        assert getattr(found, "maxlen", 0) == getattr(wanted, "maxlen", 0), path
        assert len(found) == len(wanted), (path, found, wanted)
        for number, pair in enumerate(zip(found, wanted, strict=True)):
            assert_same(*pair, f"{path}[{number}]", rtol)
    elif isinstance(wanted, np.random.Generator):
        assert found.bit_generator.state == wanted.bit_generator.state, path
    elif hasattr(wanted, "__dict__") and not isinstance(wanted, type):
        assert vars(found).keys() == vars(wanted).keys(), path
        for name in vars(wanted):
            assert_same(vars(found)[name], vars(wanted)[name], f"{path}.{name}", rtol)
    else:
        assert found == wanted, (path, found, wanted)


def is_scalar_array(found, wanted):
    """Compiled code has a NumPy number where NumPy has an array of no dimensions."""
    return isinstance(found, np.generic) and isinstance(wanted, np.ndarray) and not wanted.ndim


def outcome(cls, inputs, *, rtol=1e-9):
    """Gives "same", or "raises" if Python does, or else why compiled code gave way."""
    plain, fast = cls(), cls()
    for probe in (plain, fast):
        vars(probe).update(copy.deepcopy(inputs))
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            plain.play(1, 1)
    except Exception as error:
        try:
            run_compiled(fast)
        except NeedsPython:
            return "raises"
        raise AssertionError(f"Python raises {error!r}, but compiled code went on") from None
    try:
        run_compiled(fast)
    except NeedsPython as refusal:
        return refusal.blockers[0].reason
    assert_same(fast, plain, "self", rtol)
    return "same"


def _inputs(length, rows, floats, wholes, x, y, n, k, seed):
    rng = np.random.default_rng(seed)

    def drawn(pool, *shape):
        return pool(rng, shape) if callable(pool) else rng.choice(pool, shape)

    square = drawn(floats, length, length)
    with np.errstate(all="ignore"):
        definite = square @ square.T + np.eye(length)
        chances = np.abs(drawn(floats, length)) + 0.1
        chances /= chances.sum()
    return {
        "a": drawn(floats, length),
        "b": drawn(floats, length),
        "p": chances,
        "M": drawn(floats, rows, length),
        "A": square,
        "S": definite,
        "T": drawn(floats, 2, rows, length),
        "i": drawn(wholes, length),
        "j": drawn(wholes, length),
        "u": drawn(wholes, length).astype(np.uint8),
        "w": drawn(wholes, length).astype(np.uint64),
        "m": rng.random(length) < 0.5,
        "x": float(x),
        "y": float(y),
        "f": np.float64(y),
        "n": n,
        "k": k,
        "q": np.int64(k),
        "c": bool(seed % 2),
        "L": drawn(floats, length + 1).tolist(),
        "N": drawn(wholes, length + 1).tolist(),
        "R": list(drawn(floats, rows + 1, length)),
        "t": (float(x), 2, float(y)),
        "mode": "fast",
        "D": dict(zip(range(2, 99), drawn(floats, length).tolist(), strict=False)),
        "E": set(drawn(wholes, length + 2).tolist()),
        "Q": collections.deque(drawn(floats, length).tolist(), length + 1),
        "C": collections.Counter(drawn(wholes, length).tolist()),
        "G": collections.defaultdict(list, {(1, 2): [float(x)]}),
        "O": collections.OrderedDict(rate=float(x), steps=k),
        "B": types.SimpleNamespace(count=k),
        "F": _scaler(float(x)),
        "rng": np.random.default_rng(seed),
    }


def _scaler(factor):
    return lambda z, shift=1: factor * z + shift


def _normal(rng, shape):
    return rng.normal(size=shape)


def _small(rng, shape):
    return rng.integers(1, 4, shape)


_ODD = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, math.inf, -math.inf, math.nan, 1e300]
_EXTREME = [0, 1, -1, 63, 64, 300, 2**62, -(2**63), 2**63 - 1]
# The first are ordinary. The others have ties, NaN, nothing at all, and numbers at their limits.
INPUTS = [
    _inputs(6, 3, _normal, _small, 0.7, 1.9, 5, 2, 0),
    _inputs(37, 40, _normal, _small, 0.2, 3.5, 12, 3, 1),
    _inputs(21, 4, [0.0, 1.0, 2.0], [0, 1, -2], 0, 0, 0, 0, 2),
    _inputs(5, 5, _ODD, _EXTREME, math.nan, math.inf, 2**62, 64, 3),
    _inputs(3, 2, _ODD, _EXTREME, -math.inf, math.nan, -(2**63), -1, 4),
    _inputs(4, 1, _normal, [-4, -1, 0, 3], -2.5, -0.5, -7, -2, 5),
    _inputs(2, 0, _normal, _small, 1e308, 1e-320, 3, 70, 6),
    _inputs(0, 2, _normal, _small, -1.0, 2.0, 1, 1, 7),
    _inputs(1, 3, _normal, [0], 1.0, -1.0, 2**53 + 1, 1, 8),
]
