"""Objects as a tree of tuples, and new objects from such a tree.

A node is an atom, or a tuple that starts with its kind. An object that can change is numbered with
its `place` when it is first met, and met again as ("again", place), so that aliases stay aliases.
"""

import functools
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import ClassVar, cast

import numpy as np

Node = int | str | Sequence[object] | None
ABSENT = object()
_HEAP_TYPE = 1 << 9
_LONG = 1 << 256  # JSON refuses integers with thousands of digits.


class Unsavable(Exception):
    """Part of a state cannot be copied faithfully. The message names it."""


@functools.cache
def is_plain(cls: type) -> bool:
    """Whether an instance is nothing but its `__dict__`."""
    bases = cls.__mro__[:-1]
    in_python = all(b.__flags__ & _HEAP_TYPE and not vars(b).get("__slots__") for b in bases)
    return in_python and cls.__new__ is object.__new__ and bool(cls.__dictoffset__)


class Walker:
    """Makes the tree. `size` is about the bytes of the last one.

    A subclass says what is referred to and not copied, and how arrays are held.
    """

    def walk(self, root: object) -> Node:
        # Holding each object keeps its id from passing to a temporary one.
        self._seen: dict[int, tuple[int, object]] = {}
        self.arrays: list[np.ndarray] = []
        self.size = 0
        try:
            return self.node(root)
        except RecursionError:
            raise Unsavable("objects nested too deeply") from None

    def reference(self, value: object) -> Node:
        """The node of something that is not copied, such as a class, or else None."""
        raise NotImplementedError

    def special(self, value: object, place: int) -> Node:
        """The node of an array, or of anything else that it copies in its own way, or else None."""
        raise NotImplementedError

    def node(self, value: object) -> Node:
        cls: type = type(value)
        self.size += 16
        if type(value) is str or value is None:
            return value
        if type(value) is int:
            return value if -_LONG < value < _LONG else ("int", hex(value))
        if type(value) is float:  # By its digits, since 0.0 == -0.0 and 1.0 == 1.
            return "float", value.hex()
        if cls is bool:
            return "bool", 1 if value else 0
        if kept := self.reference(value):
            return kept
        if type(value) is tuple:
            return "tuple", *map(self.node, value)
        if isinstance(value, np.generic) and value.dtype.kind != "V" and value.nbytes:
            return "scalar", value.dtype.str, value.tobytes().hex()
        if type(value) is bytes:
            return "bytes", value.hex()
        if id(value) in self._seen:
            return "again", self._seen[id(value)][0]
        place = len(self._seen)
        self._seen[id(value)] = place, value
        if special := self.special(value, place):
            return special
        if type(value) is list:
            return "list", place, *map(self.node, value)
        if type(value) is dict:
            return "dict", place, *map(self.node, itertools.chain(*value.items()))
        if is_plain(cls):
            held = vars(value)
            return "object", place, self.reference(cls), tuple(held), *map(self.node, held.values())
        return self.reduced(value, place)

    def reduced(self, value: object, place: int) -> Node:
        """By the protocol of `copy`, as for a set, a deque, a Counter or a class with slots."""
        try:
            parts = value.__reduce_ex__(4)
        except Exception:
            raise Unsavable(f"a {type(value).__name__}") from None
        if isinstance(parts, str):
            return self.singleton(value)
        make, arguments, state, items, pairs = (*parts, None, None, None)[:5]
        maker, contents = self.maker(make, value), (state, tuple(items or ()), tuple(pairs or ()))
        return "reduced", place, maker, self.node(arguments), self.node(contents)

    def maker(self, make: object, value: object) -> Node:
        """The node of the function that makes a reduced value."""
        raise NotImplementedError

    def singleton(self, value: object) -> Node:
        """The node of a value that `copy` would not copy."""
        raise NotImplementedError


class Loader:
    """Makes objects from a tree. Each kind of node has a method, which is given its parts.

    `old` is what stood in the node's place in an object that the tree is loaded into, or ABSENT.
    """

    _methods: ClassVar[dict[object, Callable[..., object]]]

    def __init_subclass__(cls) -> None:
        names = (name for name in dir(cls) if name.startswith("load_"))
        cls._methods = {name.removeprefix("load_"): getattr(cls, name) for name in names}

    def __init__(self) -> None:
        self.made: dict[int, object] = {}

    def value(self, node: Node, old: object = ABSENT) -> object:
        if node is None or isinstance(node, (int, str)):
            return node
        return self._methods[node[0]](self, old, *node[1:])

    def values(self, nodes: Sequence[Node], olds: Iterable[object] = ()) -> Iterable[object]:
        return map(self.value, nodes, itertools.chain(olds, itertools.repeat(ABSENT)))

    def blank(self, cls: Node, old: object) -> tuple[object, dict[str, object]]:
        """The object whose attributes are to be loaded, and what stood in their places."""
        return object.__new__(cast(type, self.value(cls))), {}

    def load_int(self, old: object, digits: str) -> int:
        return int(digits, 16)

    def load_float(self, old: object, digits: str) -> float:
        return float.fromhex(digits)

    def load_bool(self, old: object, number: int) -> bool:
        return bool(number)

    def load_bytes(self, old: object, digits: str) -> bytes:
        return bytes.fromhex(digits)

    def load_scalar(self, old: object, dtype: str, digits: str) -> object:
        return np.frombuffer(bytes.fromhex(digits), dtype)[0]

    def load_again(self, old: object, place: int) -> object:
        return self.made[place]

    def load_tuple(self, old: object, *items: Node) -> tuple[object, ...]:
        return tuple(self.values(items, old if type(old) is tuple else ()))

    def load_list(self, old: object, place: int, *items: Node) -> list[object]:
        self.made[place] = made = list[object]()
        made.extend(self.values(items, old if type(old) is list else ()))
        return made

    def load_dict(self, old: object, place: int, *items: Node) -> dict[object, object]:
        self.made[place] = made = dict[object, object]()
        olds = old if type(old) is dict else {}
        for key_node, node in zip(items[::2], items[1::2], strict=True):
            key = self.value(key_node)
            made[key] = self.value(node, olds.get(key, ABSENT))
        return made

    def load_object(
        self, old: object, place: int, cls: Node, names: Sequence[str], *nodes: Node
    ) -> object:
        made, olds = self.blank(cls, old)
        self.made[place], held = made, vars(made)
        for name, node in zip(names, nodes, strict=True):
            held[name] = self.value(node, olds.get(name, ABSENT))
        return made

    def load_reduced(
        self, old: object, place: int, make: Node, arguments: Node, contents: Sequence[Node]
    ) -> object:
        made = self.call(self.value(make), cast(Sequence[object], self.value(arguments)))
        self.made[place] = made
        state, items, pairs = self.values(contents[1:])
        if state is not None and hasattr(made, "__setstate__"):
            made.__setstate__(state)
        elif state is not None:
            for part in state if isinstance(state, tuple) else (state,):
                for name, value in (part or {}).items():
                    object.__setattr__(made, name, value)
        for item in cast(Sequence[object], items):
            cast(list[object], made).append(item)
        for key, value in cast(Sequence[tuple[object, object]], pairs):
            cast(dict[object, object], made)[key] = value
        return made

    def call(self, make: object, arguments: Sequence[object]) -> object:
        return cast(Callable[..., object], make)(*arguments)
