"""What dicts and sets share: entries in the order of their insertion, and an index by hash.

`_keys`, `_values` and `_alive` are lists side by side. A deleted entry stays in them until the
index is next made. A set is `_ordered` while that order is also the one that Python's would have.
"""

import zlib
from collections.abc import Iterator

import numpy as np

from olsim.compiler.analysis.parts import ENTRIES, Table
from olsim.compiler.analysis.types import FLOAT64, INT64, Const, Ref, Scalar
from olsim.compiler.codegen import calls, casts, flow, ir, objects, values
from olsim.compiler.codegen.arrays.views import new_array
from olsim.compiler.codegen.program import program
from olsim.compiler.codegen.registry import cold, primitive, unchecked
from olsim.compiler.codegen.tags import class_of, name_of
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise
from olsim.compiler.library.basics import require, stepping
from olsim.compiler.library.python.sequences import Step

KEYS, VALUES, ITEMS = range(3)
_GOLDEN = np.uint64(0x9E3779B97F4A7C15).astype(np.int64)
_ORDER = "it loops over a set that has grown, whose order only Python knows; use sorted()"


@primitive()
def _hash(key: Value) -> Value:
    """Equal keys have equal hashes, whatever their types."""
    cls = class_of(key.type)
    if cls.__hash__ is None:
        raise WouldRaise(f"{name_of(key.type)} cannot be a key")
    if values.is_number(key.type):
        number = casts.as_dtype(key, FLOAT64) + 0.0
        flow.give_up_if(number.ne(number), "a key is NaN")
        bits = number.to("bitcast", "i64")
    elif cls.__hash__ is tuple.__hash__:
        return calls.run(_hash_of_items, key)
    elif isinstance(key.type, Const) and not issubclass(cls, int | float):
        bits = ir.whole(zlib.crc32(str(key.type.value).encode(errors="replace")) * (cls is str))
    elif isinstance(key.type, Ref) and cls.__hash__ is object.__hash__:
        bits = key.reg.to("ptrtoint", "i64")
    else:
        raise Unsupported(f"it uses {name_of(key.type)} as a key; use a number or a tuple")
    mixed = (bits ^ bits.op("lshr", 32)) * int(_GOLDEN)
    return Value(Scalar(INT64), (mixed ^ mixed.op("lshr", 32),))


def _hash_of_items(items: tuple[object, ...]) -> int:
    digest = np.int64(0)
    for item in items:
        digest = digest * 1_000_003 ^ _hash(item)
    return digest


@primitive()
def new_table(cls: Value, factory: Value = values.NONE) -> Value:
    fields = {name: objects.new_list(f"{program().site()} {name}") for name in ENTRIES}
    fields |= {"_size": values.const(0), "_changes": values.const(0), "_factory": factory}
    fields |= {"_ordered": values.const(True), "_index": new_array([ir.whole(0)], INT64).value}
    return objects.new_record(values.known(cls), fields)


@unchecked
def _enter(index: np.ndarray, digest: int, place: int) -> None:
    slot = digest & (len(index) - 1)
    while index[slot]:
        slot = (slot + 1) & (len(index) - 1)
    index[slot] = place + 1


@cold
def _blank_index(count: int) -> np.ndarray:
    return np.zeros(2 << (3 * count // 2 + 2).bit_length(), np.int64)


@cold
@unchecked
def _make_index(table: Table) -> None:
    """Each slot holds an entry's place plus 1, or 0. At most half of them are taken."""
    table._index = index = _blank_index(len(table._keys))
    for place, key in enumerate(table._keys):
        _enter(index, _hash(key), place)


@unchecked
def find(table: Table, key: object) -> int:
    """The place of a key's entry, or -1."""
    if len(table._index) == 0:
        _make_index(table)
    index = table._index
    slot = _hash(key) & (len(index) - 1)
    while (place := int(index[slot]) - 1) >= 0:
        if table._alive[place] and table._keys[place] == key:
            return place
        slot = (slot + 1) & (len(index) - 1)
    return -1


@cold
@unchecked
def _compact(table: Table) -> None:
    keys, held, alive, count = table._keys, table._values, table._alive, 0
    for place in range(len(keys)):
        if alive[place]:
            keys[count], held[count], alive[count] = keys[place], held[place], True
            count += 1
    del keys[count:], held[count:], alive[count:]
    _make_index(table)


@unchecked
def add(table: Table, key: object, value: object) -> None:
    """For a key that `find` has not found."""
    if 2 * len(table._keys) >= len(table._index):
        _compact(table)
    _enter(table._index, _hash(key), len(table._keys))
    table._keys.append(key)
    table._values.append(value)
    table._alive.append(True)
    table._size, table._changes = table._size + 1, table._changes + 1
    if isinstance(table, (set, frozenset)):
        table._ordered = table._size == 1


def remove(table: Table, place: int) -> object:
    require(place >= 0, "a key is missing")
    table._alive[place] = False
    table._size, table._changes = table._size - 1, table._changes + 1
    return table._values[place]


def clear(table: Table) -> None:
    del table._keys[:], table._values[:], table._alive[:]
    table._size, table._changes, table._index = 0, table._changes + 1, table._index[:0]


def _next_entry(table: Table, part: int, place: int, step: int, changes: int) -> Step:
    require(table._changes == changes, "a loop changes the keys of its dict or set")
    while 0 <= place < len(table._alive):
        if table._alive[place]:
            rest = stepping(_next_entry, table, part, place + step, step, changes)
            if part == ITEMS:
                return (table._keys[place], table._values[place]), rest
            return (table._keys[place] if part == KEYS else table._values[place]), rest
        place += step
    return None


def entries(table: Table, part: int, step: int = 1) -> Iterator[object]:
    first = 0 if step > 0 else len(table._alive) - 1
    return stepping(_next_entry, table, part, first, step, table._changes)


def in_order(table: Table) -> Iterator[object]:
    require(table._ordered or table._size < 2, _ORDER)
    return entries(table, KEYS)


@primitive()
def in_any_order(items: Value) -> Value:
    """For a result that does not depend on the order, so that any set will do."""
    if items.tag is frozenset:  # a constant
        return values.struct(tuple, items.items)
    if class_of(items.type) in (set, frozenset):
        return calls.run(entries, items, values.const(KEYS))
    return items
