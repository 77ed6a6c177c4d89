"""A match's objects as plain values, and those values put back into a newly started match.

What cannot change in play (functions, the game, large read-only data) is not saved: it is taken
from the same place in the new match.
"""

import collections
import dataclasses
import fractions
import sys
import types
import zlib
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from olsim.compiler.analysis.sources import is_library, package_of
from olsim.core.parameters import DataSource, parameters_of
from olsim.core.plugin import Plugin

_MOST_BYTES, _LARGE = 256 << 20, 1 << 20
_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "deque": collections.deque}
_CONSTANT = (type, types.ModuleType, np.ufunc, np.dtype, PurePath, frozenset, range, slice)
_ABSENT: Any = object()


class Unsavable(Exception):
    """Some part cannot be saved or put back faithfully. The message names it."""


class Capture:
    """`state` is a tree whose inner nodes are lists that start with their kind."""

    def __init__(self, root: Any, shared: Iterable[Any]) -> None:
        self._shared = set(map(id, shared))
        self._seen: dict[int, tuple[int, Any]] = {}
        self._arrays: list[tuple[np.ndarray, list[Any]]] = []
        try:
            tree = self._node(root)
        except RecursionError:
            raise Unsavable("objects nested too deeply") from None
        self.state = {"tree": tree, "buffers": self._buffers()}

    def _node(self, value: Any) -> Any:
        cls = type(value)
        if value is None or cls in (bool, int, float, str):
            return value
        if isinstance(value, np.number | np.bool_ | np.str_):
            return ["scalar", np.asarray(value)]
        if cls is fractions.Fraction:
            return ["fraction", hex(value.numerator), hex(value.denominator)]
        if id(value) in self._shared or _is_constant(value):
            return ["kept", _label(value)]
        if id(value) in self._seen:
            return ["again", self._seen[id(value)][0]]
        place = len(self._seen)
        self._seen[id(value)] = place, value
        if cls is np.ndarray and not value.dtype.hasobject and value.dtype.names is None:
            node = [
                "array",
                place,
                value.dtype.str,
                value.shape,
                value.strides,
                value.flags.writeable,
            ]
            self._arrays.append((value, node))
            return node
        if cls is np.random.Generator:
            return ["generator", place, value.bit_generator.state]
        if cls in _COLLECTIONS.values():
            return [
                cls.__name__,
                place,
                [self._node(item) for item in value],
                getattr(value, "maxlen", None),
            ]
        if cls is dict:
            return ["dict", place, [[self._node(k), self._node(v)] for k, v in value.items()]]
        if not _is_plain(cls):
            raise Unsavable(f"a {cls.__name__}")
        data = _data_parameters(cls)
        fields = {k: ["kept", None] if k in data else self._node(v) for k, v in vars(value).items()}
        return ["object", place, cls.__module__, cls.__qualname__, fields]

    def _buffers(self) -> list[np.ndarray]:
        """Arrays that overlap go into one buffer, so that views stay views."""
        groups: list[list[Any]] = []
        for array, node in sorted(self._arrays, key=lambda item: byte_bounds(item[0])):
            low, high = byte_bounds(array)
            if not groups or low >= groups[-1][1]:
                groups.append([low, high, []])
            groups[-1][1] = max(groups[-1][1], high)
            groups[-1][2].append(array)
            node += [len(groups) - 1, array.ctypes.data - groups[-1][0]]
        if sum(high - low for low, high, _ in groups) > _MOST_BYTES:
            raise Unsavable(f"more than {_MOST_BYTES >> 20} MB")
        buffers = [np.zeros(high - low, np.uint8) for low, high, _ in groups]
        for buffer, (low, _, arrays) in zip(buffers, groups, strict=True):
            for array in (array for array in arrays if array.size):
                np.ndarray(
                    array.shape, array.dtype, buffer, array.ctypes.data - low, array.strides
                )[...] = array
        return buffers


def _is_constant(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return not value.flags.writeable and value.nbytes > _LARGE
    if isinstance(value, types.FunctionType | types.BuiltinFunctionType):
        # A closure, or a method of some library's object, may hide a state.
        owner = getattr(value, "__self__", None)
        return not getattr(value, "__closure__", None) and (
            owner is None or isinstance(owner, types.ModuleType)
        )
    package = package_of(type(value))
    if dataclasses.is_dataclass(value) and package == "olsim":
        return bool(value.__dataclass_params__.frozen)  # type: ignore[union-attr]
    return isinstance(value, _CONSTANT) or (package == "scipy" and hasattr(value, "indptr"))


def _label(value: Any) -> str:
    """What must be the same in the new match."""
    content = value.data if hasattr(value, "indptr") else value
    if isinstance(content, np.ndarray) and not content.dtype.hasobject:
        return f"{content.shape} {zlib.crc32(np.ascontiguousarray(content).data)}"
    if isinstance(value, PurePath | range | slice | np.dtype):
        return str(value)
    if isinstance(value, frozenset):
        return str(sorted(map(repr, value)))
    return str(getattr(value, "__name__", type(value).__name__))


def _is_plain(cls: type) -> bool:
    """Whether an instance is only its `__dict__`, of a class that is olsim's or a plugin's."""
    ours = (
        issubclass(cls, Plugin)
        or package_of(cls).startswith("olsim")
        or not is_library(package_of(cls))
    )
    slotted = any(vars(base).get("__slots__") for base in cls.__mro__)
    return ours and not slotted and cls.__new__ is object.__new__


def _data_parameters(cls: type) -> set[str]:
    parameters = parameters_of(cls).values() if issubclass(cls, Plugin) else ()
    return {parameter.name for parameter in parameters if parameter.annotation == DataSource}


class Restoration:
    """Changes `root` and its parts in place. After a failure they are fit for nothing."""

    def __init__(self, state: dict[str, Any], root: Any) -> None:
        self._buffers = [buffer.copy() for buffer in state["buffers"]]
        self._made: dict[int, Any] = {}
        self._claimed: set[int] = set()
        self.root = self._value(state["tree"], root)

    def _value(self, node: Any, old: Any) -> Any:
        if not isinstance(node, list):
            return node
        kind, *parts = node
        if kind == "scalar":
            return parts[0][()]
        if kind == "fraction":
            return fractions.Fraction(*(int(part, 16) for part in parts))
        if kind == "again" and parts[0] in self._made:
            return self._made[parts[0]]
        if kind == "kept" and old is not _ABSENT and parts[0] in (None, _label(old)):
            return old
        if kind in ("again", "kept"):
            raise Unsavable("something that start() does not make again")
        place, *parts = parts
        if kind == "object":
            return self._object(place, old, *parts)
        self._made[place] = getattr(self, "_sequence" if kind in _COLLECTIONS else f"_{kind}")(
            kind, old, *parts
        )
        return self._made[place]

    def _array(self, kind: str, old: Any, *layout: Any) -> np.ndarray:
        dtype, shape, strides, writeable, buffer, offset = layout
        empty = 0 in shape
        array = (
            np.zeros(shape, dtype)
            if empty
            else np.ndarray(shape, dtype, self._buffers[buffer], offset, strides)
        )
        array.flags.writeable = writeable
        return array

    def _generator(self, kind: str, old: Any, state: dict[str, Any]) -> np.random.Generator:
        makers = {maker.__name__: maker for maker in np.random.BitGenerator.__subclasses__()}
        bits = makers[state["bit_generator"]]()
        bits.state = state
        return np.random.Generator(bits)

    def _sequence(self, kind: str, old: Any, items: list[Any], most: int | None) -> Any:
        olds = list(old) if type(old) is _COLLECTIONS[kind] else []
        values = [
            self._value(item, olds[i] if i < len(olds) else _ABSENT) for i, item in enumerate(items)
        ]
        return collections.deque(values, most) if kind == "deque" else _COLLECTIONS[kind](values)

    def _dict(self, kind: str, old: Any, items: list[Any]) -> dict[Any, Any]:
        olds, table = old if type(old) is dict else {}, {}
        for key_node, node in items:
            key = self._value(key_node, _ABSENT)
            table[key] = self._value(node, olds.get(key, _ABSENT))
        return table

    def _object(self, place: int, old: Any, module: str, name: str, fields: dict[str, Any]) -> Any:
        cls: Any = type(old)
        if cls.__qualname__ != name:
            cls, old = getattr(sys.modules.get(module), name, None), _ABSENT
            if not isinstance(cls, type) or not _is_plain(cls):
                raise Unsavable(f"a {name}")
        olds = {} if old is _ABSENT else dict(vars(old))
        thing = object.__new__(cls) if old is _ABSENT or id(old) in self._claimed else old
        self._claimed.add(id(thing))
        self._made[place] = thing
        values = {key: self._value(node, olds.get(key, _ABSENT)) for key, node in fields.items()}
        vars(thing).clear()
        vars(thing).update(values)
        return thing
