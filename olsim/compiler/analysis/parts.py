"""Python's own compound values as parts that compiled code can hold, and those put back."""

import collections
import functools
from collections.abc import Mapping, Sequence
from types import CellType, CodeType, FunctionType, MethodType
from typing import cast

import numpy as np

from olsim.compiler.analysis.sources import cell_value
from olsim.compiler.analysis.types import Bound, Closure, Const

DICTS = (dict, collections.defaultdict, collections.Counter, collections.OrderedDict)
TABLES = (*DICTS, set, frozenset)
ENTRIES = ("_keys", "_values", "_alive")
Table = dict[object, object] | set[object] | frozenset[object]
_TEMPLATES: dict[tuple[CodeType, int], FunctionType] = {}


def fields_of(table: Table) -> dict[str, object]:
    """A dict or a set as `library.tables` keeps it."""
    return {
        "_keys": list(table),
        "_values": list(table.values()) if isinstance(table, dict) else [None] * len(table),
        "_alive": [True] * len(table),
        "_size": len(table),
        "_changes": 0,
        "_ordered": True,
        "_index": np.zeros(0, np.int64),
        "_factory": getattr(table, "default_factory", None),
    }


def refill(table: dict[object, object] | set[object], fields: Mapping[str, object]) -> None:
    rows = zip(*(cast(list[object], fields[name]) for name in ENTRIES), strict=True)
    entries = {key: value for key, value, alive in rows if alive}
    if isinstance(table, set):  # One at a time, as the others must keep their order.
        for key in table.difference(entries):
            table.remove(key)
        table.update(key for key in entries if key not in table)
        return
    table.clear()
    for key, value in entries.items():
        table[key] = value
    if isinstance(table, collections.defaultdict):
        table.default_factory = fields["_factory"]  # type: ignore[assignment]


def _template_of(function: FunctionType) -> FunctionType:
    """What all the functions that one `def` or `lambda` makes have in common."""
    code, space = function.__code__, function.__globals__
    blank = FunctionType(code, space, closure=tuple(CellType() for _ in code.co_freevars))
    return _TEMPLATES.setdefault((code, id(space)), blank)


def split(value: object) -> tuple[object, Sequence[object]]:
    """The tag and the items of the `Struct` that stands for a value."""
    match value:
        case slice() | range():
            return type(value), (value.start, value.stop, value.step)
        case MethodType():
            return Bound(Const(value.__func__)), (value.__self__,)
        case FunctionType():
            cells = tuple(map(cell_value, value.__closure__ or ()))
            return Closure(_template_of(value)), (value.__defaults__ or (), cells)
        case functools.partial():
            return functools.partial, (value.func, value.args, tuple(value.keywords.items()))
    return type(value), cast(tuple[object], value)


def joined(tag: object, items: list[object]) -> object:
    """The value that `split` takes apart."""
    match tag, items:
        case Bound(Const(function)), [owner]:
            return cast(FunctionType, function).__get__(owner)
        case Closure(template), [tuple(defaults), tuple(held)]:
            cells = tuple(map(CellType, held))
            return FunctionType(template.__code__, template.__globals__, None, defaults, cells)
        case functools.partial, [function, tuple(given), tuple(named)] if callable(function):
            return functools.partial(function, *given, **dict(named))
    cls = cast(type, tag)
    return tuple.__new__(cls, items) if issubclass(cls, tuple) else cls(*items)
