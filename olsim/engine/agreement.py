"""Compares the whole state of a compiled match with that of the same match in Python."""

import collections
import dataclasses
import numbers
import reprlib
import types
from collections.abc import Iterable, Sequence, Set
from typing import NamedTuple

import numpy as np

from olsim.compiler.analysis.sources import is_library, package_of
from olsim.core.players import Player
from olsim.core.plugin import Plugin

# Sums in another order differ by far less, and a slip in the arithmetic by far more.
ROUNDING = 1e-7
_LARGE = 100_000  # items
_UNSET, _DRAWS = "unset", ".bit_generator.state"


class Difference(NamedTuple):
    """The attribute at `path` of `owner` is `compiled`, where Python has `python`.

    `place` is the index of the first item that differs, if it is an array.
    """

    owner: object
    path: str
    place: str
    compiled: object
    python: object

    @property
    def is_generator(self) -> bool:
        return self.path.endswith(_DRAWS)

    def __str__(self) -> str:
        if self.is_generator:
            name = self.path.removesuffix(_DRAWS)
            return f"its generator '{name}' has made other draws when compiled than in Python"
        what = f"its attribute '{self.path}{self.place}'"
        return f"{what} is {self.compiled} when compiled, but {self.python} in Python"


def differences(
    compiled: object, python: object, *, thorough: bool = True, rounding: float = ROUNDING
) -> list[Difference]:
    """Those beyond rounding, in all that can be reached. Unless `thorough`, large arrays wait."""
    waiting, seen, found = collections.deque([(compiled, "", compiled, python)]), set(), []
    while waiting:
        owner, path, one, other = waiting.popleft()
        if one is other or id(one) in seen:
            continue
        if isinstance(one, Plugin):
            owner, path = one, ""
        if (inner := _parts(one, other)) is not None:
            seen.add(id(one))
            waiting += [(owner, f"{path}{step}", a, b) for step, a, b in inner]
        elif (thorough or getattr(one, "size", 0) <= _LARGE) and (
            unlike := _unlike(one, other, rounding)
        ):
            found.append(Difference(owner, path.lstrip("."), *unlike))
    # A player's own attribute says more than the scores that follow from it.
    return sorted(found, key=lambda one: (_is_of_engine(one), not isinstance(one.owner, Player)))


def only_coins_differ(found: Sequence[Difference]) -> bool:
    """Whether a built-in game tossed a coin in one match only, though the losses agree.

    A probability within rounding of 0 or 1 is enough for that.
    """
    return any(one.is_generator for one in found) and all(
        _is_of_engine(one) and one.path not in ("recent_loss", "loss_steps") for one in found
    )


def _is_of_engine(difference: Difference) -> bool:
    owner = difference.owner
    return package_of(type(owner)) == "olsim" and not isinstance(owner, Player)


def _parts(one: object, other: object) -> Iterable[tuple[str, object, object]] | None:
    """Of two alike containers, side by side. None for anything else."""
    if type(one) is not type(other):
        return None
    if isinstance(one, list | tuple | collections.deque):
        assert isinstance(other, list | tuple | collections.deque)
        pairs = enumerate(zip(one, other, strict=False))
        return [(f"[{i}]", *pair) for i, pair in pairs] if len(one) == len(other) else None
    if isinstance(one, dict) and isinstance(other, dict):
        if len(one) != len(other):
            return None
        # Keys may be floats that differ by rounding, or objects of each match's own.
        entries = zip(one.items(), other.items(), strict=True)
        return [(f"[{a[0]!r}]", *pair) for a, b in entries for pair in zip(a, b, strict=True)]
    if isinstance(one, np.random.Generator) and isinstance(other, np.random.Generator):
        return [(_DRAWS, str(one.bit_generator.state), str(other.bit_generator.state))]
    package = package_of(type(one))
    ours = isinstance(one, Plugin) or package == "olsim" or not is_library(package)
    ours |= isinstance(one, types.SimpleNamespace)
    if (ours or dataclasses.is_dataclass(one)) and hasattr(one, "__dict__"):
        names = vars(one) | vars(other)
        return [(f".{n}", getattr(one, n, _UNSET), getattr(other, n, _UNSET)) for n in names]
    return None


def _unlike(one: object, other: object, rounding: float) -> tuple[str, object, object] | None:
    """Where two values part, and what each holds there."""
    numeric = (numbers.Real, np.generic, np.ndarray)
    if not (isinstance(one, numeric) and isinstance(other, numeric)):
        if isinstance(one, list | tuple | dict | collections.deque):  # of another length or keys
            return "", reprlib.repr(one), reprlib.repr(other)
        differs = type(one) is not type(other) or (isinstance(one, str | Set) and one != other)
        return ("", reprlib.repr(one), reprlib.repr(other)) if differs else None
    a, b = np.asarray(one), np.asarray(other)
    if a.shape != b.shape:
        return "", f"of shape {a.shape}", f"of shape {b.shape}"
    if a.dtype == b.dtype and a.size <= _LARGE and a.tobytes() == b.tobytes():
        return None  # The usual case, which needs no tolerance.
    if "f" in (a.dtype.kind, b.dtype.kind):
        scale = np.abs(b[np.isfinite(b)].astype(float)).max(initial=1.0)
        same = np.isclose(a, b, rtol=0, atol=rounding * scale, equal_nan=True)
    else:
        same = a == b
    if np.all(same):
        return None
    at = tuple(np.argwhere(~same)[0].tolist())
    return f"{list(at)}" if at else "", a[at], b[at]
