"""Lists, and the sorting of them."""

from collections import deque
from collections.abc import Callable, Iterable

import numpy as np

from olsim.compiler.analysis.types import ITEMS, Ref, options
from olsim.compiler.codegen import calls, casts, flow, ir, objects, values
from olsim.compiler.codegen.arrays import indexing
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.tags import class_of
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import listed, refuse, require
from olsim.compiler.library.python.sequences import fixed_item, fixed_length
from olsim.compiler.library.python.tables import in_any_order
from olsim.compiler.runtime.heap import FIRST, LENGTH, ROOM

Items = list[object]
Key = Callable[[object], float] | None


@primitive(list.__len__, deque.__len__)
def _length(items: Value) -> Value:
    return fixed_length(items) if items.tag else values.whole(objects.word(items, LENGTH))


def _position(items: Value, index: Value) -> ir.Reg:
    return indexing.position(casts.as_index(index), objects.word(items, LENGTH))


@primitive(list.__getitem__, lazy=True)
def _item(items: Value, key: Value) -> Value:
    if key.tag is not slice and items.tag:
        return fixed_item(items, key)
    items = objects.settled(items)
    if key.tag is not slice:
        return objects.load_item(items, _position(items, key.computed()))
    bounds = indexing.slice_range(key, objects.word(items, LENGTH))
    return calls.run(_every, items, *map(values.whole, bounds))


def _every(items: Items, first: int, step: int, count: int) -> Items:
    return [items[first + i * step] for i in range(count)]


@primitive(list.__setitem__)
def _set_item(items: Value, key: Value, value: Value) -> Value:
    items = objects.settled(items)
    if key.tag is slice:
        return calls.run(_set_slice, items, key, value)
    objects.store_item(items, _position(items, key), value)
    return values.NONE


def _set_slice(items: Items, key: slice, new: Iterable[object]) -> None:
    if key.start is not None or key.stop is not None or key.step is not None:
        refuse("it assigns to a slice of a list; assign the items one by one")
    new = list(new)
    items.clear()
    items.extend(new)


@primitive(list.append)
def _append(items: Value, item: Value) -> Value:
    objects.append(objects.settled(items), item)
    return values.NONE


def remove_items(items: Value, start: ir.Reg, count: ir.Reg) -> None:
    objects.will_change(items)
    length, size = objects.word(items, LENGTH), objects.item_bytes(items)
    objects.release_items(items, start, start + count)
    with flow.when(start.ne(0)):
        rest = objects.item_address(items, start + count)
        objects.move_bytes(
            objects.item_address(items, start), rest, (length - start - count) * size
        )
    with flow.when(start.eq(0)):  # The first items go at no cost, as a queue needs.
        objects.set_word(items, FIRST, objects.item_address(items, count))
        objects.set_word(items, ROOM, objects.word(items, ROOM) - count)
    objects.set_word(items, LENGTH, length - count)


@primitive(list.__delitem__)
def _delete(items: Value, key: Value) -> Value:
    items = objects.settled(items)
    if key.tag is slice:
        first, step, count = indexing.slice_range(key, objects.word(items, LENGTH))
        flow.give_up_if(step.ne(1), "it deletes a slice with a step")
    else:
        first, count = _position(items, key), ir.whole(1)
    remove_items(items, first, count)
    return values.NONE


@primitive()
def classes_in(items: Value) -> Value:
    """The classes that a list's items may have."""
    assert isinstance(items.type, Ref)
    kinds = options(objects.field_type(items, ITEMS))
    return values.const(tuple(dict.fromkeys(map(class_of, kinds))))


@primitive()
def _open_gap(items: Value, place: Value) -> Value:
    """Moves the last item to that place."""
    size, start = objects.item_bytes(items), casts.as_index(place)
    last, spare = objects.word(items, LENGTH) - 1, ir.stack_space(f"[{size // 8 + 1} x i64]")
    gap = objects.item_address(items, start)
    objects.move_bytes(spare, objects.item_address(items, last), ir.whole(size))
    objects.move_bytes(gap.plus(size), gap, (last - start) * size)
    objects.move_bytes(gap, spare, ir.whole(size))
    return values.NONE


@compiles(list)
def _list(iterable: Iterable[object] = ()) -> Items:
    return listed(iterable, list)


@compiles(list.copy)
def _copy(items: Items) -> Items:
    return list(items)


@compiles(list.extend)
def _extend(items: Items, more: Iterable[object]) -> None:
    for item in list(more) if isinstance(more, list) else more:  # It may be the same list.
        items.append(item)


@compiles(list.__iadd__)
def _extended(items: Items, more: Iterable[object]) -> Items:
    same = items
    same.extend(more)
    return same


@compiles(list.__add__)
def _joined(items: Items, more: Items) -> Items:
    return [*items, *more] if isinstance(more, list) else NotImplemented


@compiles(list.__mul__, list.__rmul__)
def _repeated(items: Items, count: int) -> Items:
    once = list(items)
    return [item for _ in range(count) for item in once]


@compiles(list.clear, deque.clear)
def _clear(items: Items) -> None:
    list.__delitem__(items, slice(None))


@compiles(list.pop)
def _pop(items: Items, index: int = -1, /) -> object:
    item = items[index]
    del items[index]
    return item


@compiles(list.remove, deque.remove)
def _remove(items: Items, item: object) -> None:
    del items[items.index(item)]


@compiles(list.insert)
def _insert(items: Items, index: int, item: object) -> None:
    place = min(max(index + len(items), 0) if index < 0 else index, len(items))
    same = items
    list.append(same, item)
    _open_gap(same, place)


@compiles(list.reverse, deque.reverse)
def _reverse(items: Items) -> None:
    for i in range(len(items) // 2):
        items[i], items[-1 - i] = items[-1 - i], items[i]


@compiles(list.__eq__)
def _equal(items: Items, other: Items) -> bool:
    if not isinstance(other, list):
        return NotImplemented
    return len(items) == len(other) and all((a,) == (b,) for a, b in zip(items, other))  # noqa: B905


@compiles(list.__ne__)
def _unequal(items: Items, other: Items) -> bool:
    return not items == other  # noqa: SIM201


def _stable_order(keys: list[float], reverse: bool) -> np.ndarray:
    """By merging runs that double in length."""
    count, width = len(keys), 1
    order, merged = np.arange(count), np.arange(count)
    while width < count:
        for start in range(0, count, 2 * width):
            i, middle, end = start, min(start + width, count), min(start + 2 * width, count)
            j = middle
            for place in range(start, end):
                second = i == middle
                if not second and j < end:
                    a, b = keys[order[i]], keys[order[j]]
                    second = bool(a < b if reverse else b < a)
                merged[place] = order[j if second else i]
                i, j = (i, j + 1) if second else (i + 1, j)
        order, merged, width = merged, order, 2 * width
    return order


@compiles(sorted)
def _sorted(iterable: Iterable[object], /, *, key: Key = None, reverse: bool = False) -> Items:
    items = list(in_any_order(iterable) if key is None else iterable)
    keys = items if key is None else [key(item) for item in items]
    for mark in keys:  # With NaN, the order depends on Python's way of sorting.
        if isinstance(mark, (float, tuple)):
            require(mark == mark, "it sorts NaN")
    return [items[place] for place in _stable_order(keys, reverse)]


@compiles(list.sort)
def _sort(items: Items, /, *, key: Key = None, reverse: bool = False) -> None:
    for place, item in enumerate(sorted(items, key=key, reverse=reverse)):
        items[place] = item
