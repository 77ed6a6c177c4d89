"""Sets. Compiled code does not know the order of one that has grown, and gives up if it matters."""

from collections.abc import Callable, Iterable, Iterator

from olsim.compiler.codegen import values
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import refuse
from olsim.compiler.library.python import tables
from olsim.compiler.library.python.operators import holds
from olsim.compiler.library.python.tables import add, find, in_any_order, new_table, remove

Set = set[object]
Items = Iterable[object]


def _both(name: str) -> list[object]:
    return [vars(cls)[name] for cls in (set, frozenset)]


@primitive()
def _is_constant(items: Value) -> Value:
    return values.const(items.tag is frozenset)


def _made(cls: type, items: Items) -> Set:
    made = new_table(cls)
    set.update(made, items)
    return made


@compiles(set)
def _set(items: Items = (), /) -> Set:
    return _made(set, items)


@compiles(frozenset)
def _frozenset(items: Items = (), /) -> Set:
    return _made(frozenset, items)


@compiles(*_both("__len__"))
def _length(items: Set) -> int:
    return len(in_any_order(items)) if _is_constant(items) else items._size


@compiles(*_both("__contains__"))
def _contains(items: Set, key: object) -> bool:
    return holds(in_any_order(items), key) if _is_constant(items) else find(items, key) >= 0


@compiles(*_both("__iter__"))
def _items(items: Set) -> Iterator[object]:
    if _is_constant(items):
        refuse("it loops over a constant set; make that a tuple")
    return tables.in_order(items)


@compiles(set.add)
def _add(items: Set, key: object, /) -> None:
    if key not in items:
        add(items, key, None)


@compiles(set.update)
def _update(items: Set, more: Items, /) -> None:
    items._ordered = False  # Python may make room even if nothing is new.
    for key in in_any_order(more):
        set.add(items, key)


@compiles(set.remove)
def _remove(items: Set, key: object, /) -> None:
    remove(items, find(items, key))


@compiles(set.discard)
def _discard(items: Set, key: object, /) -> None:
    if key in items:
        items.remove(key)


@compiles(set.difference_update)
def _discard_all(items: Set, others: Items, /) -> None:
    items._ordered = False
    for key in list(in_any_order(others)):
        items.discard(key)


compiles(set.clear)(lambda items: tables.clear(items))


@compiles(*_both("copy"))
def _copy(items: Set) -> Set:
    return _made(type(items), items)


@compiles(*_both("union"))
def _union(items: Set, others: Items, /) -> Set:
    made = items.copy()
    set.update(made, others)
    return made


@compiles(*_both("difference"))
def _difference(items: Set, others: Items, /) -> Set:
    unwanted = set(others)
    return _made(type(items), (key for key in in_any_order(items) if key not in unwanted))


@compiles(*_both("intersection"))
def _intersection(items: Set, others: Items, /) -> Set:
    """Of two equal keys, Python keeps that of the smaller set."""
    if isinstance(others, (set, frozenset)) and len(others) > len(items):
        return _made(type(items), (key for key in in_any_order(items) if key in others))
    return _made(type(items), (key for key in in_any_order(others) if key in items))


@compiles(*_both("issubset"))
def _issubset(items: Set, others: Items, /) -> bool:
    return not items.difference(others)


@compiles(*_both("isdisjoint"))
def _isdisjoint(items: Set, others: Items, /) -> bool:
    return not any(key in items for key in in_any_order(others))


def _operator(calls: list[object], function: Callable[[Set, Set], object]) -> None:
    compiles(*calls)(
        lambda a, b: function(a, b) if isinstance(b, (set, frozenset)) else NotImplemented
    )


_operator(_both("__or__"), _union)
_operator(_both("__sub__"), _difference)
_operator(_both("__and__"), _intersection)
_operator(_both("__le__"), _issubset)
_operator(_both("__ge__"), lambda a, b: b.issubset(a))
_operator(_both("__eq__"), lambda a, b: len(a) == len(b) and a.issubset(b))
_operator(_both("__ne__"), lambda a, b: not a == b)  # noqa: SIM201
_operator([set.__ior__], lambda a, b: a.update(b) or a)
_operator([set.__isub__], lambda a, b: a.difference_update(b) or a)
