"""Tuples and ranges, and the iterators over any sequence."""

import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from olsim.compiler.codegen import attributes, calls, casts, flow, ir, objects, values
from olsim.compiler.codegen.arrays import indexing
from olsim.compiler.codegen.registry import compiles, primitive, unchecked
from olsim.compiler.codegen.tags import class_of, is_sequence
from olsim.compiler.codegen.values import Value, WouldRaise
from olsim.compiler.library.basics import advance, has_fixed_length, listed, require, stepping
from olsim.compiler.library.python.operators import holds

_LONGEST_FIXED = 8  # A tuple that keeps growing must not have a new type each time.
Step = tuple[object, Iterator[object]] | None


@primitive(tuple.__len__)
def fixed_length(items: Value) -> Value:
    return values.const(len(items.items)) if items.tag else calls.run(list.__len__, items)


@primitive(tuple.__getitem__, lazy=True)
def fixed_item(sequence: Value, key: Value) -> Value:
    if key.tag is slice and not (sequence.tag and values.is_known(key.type)):
        return calls.run(tuple, calls.run(list.__getitem__, calls.run(list, sequence), key))
    if not sequence.tag:
        return calls.run(list.__getitem__, sequence, key)
    items = sequence.items
    if key.tag is slice:
        return values.struct(tuple, items[values.known(key)])
    if not items:
        raise WouldRaise("an index is out of range")
    index = indexing.position(casts.as_index(key), ir.whole(len(items)))
    if index.known is not None:
        if not 0 <= index.known < len(items):
            raise values.Unreachable
        return items[int(index.known)]
    return values.cases(index, [lambda item=item: item for item in objects.settled(sequence).items])


@primitive(tuple.__add__)
def _joined(one: Value, other: Value) -> Value:
    if not issubclass(class_of(other.type), tuple):
        return values.const(NotImplemented)
    if one.tag and other.tag and len(one.items + other.items) <= _LONGEST_FIXED:
        return values.struct(tuple, one.items + other.items)
    return calls.run(tuple, calls.run(operator.add, calls.run(list, one), calls.run(list, other)))


@primitive(tuple.__mul__, tuple.__rmul__)
def _repeated(sequence: Value, count: Value) -> Value:
    if sequence.tag and values.is_known(count.type):
        return values.struct(tuple, objects.settled(sequence).items * casts.as_index(count).known)
    return calls.run(tuple, calls.run(operator.mul, calls.run(list, sequence), count))


@primitive(tuple)
def _tuple(items: Value = values.const(())) -> Value:
    if not is_sequence(items.type):
        return calls.run(listed, items, values.const(tuple))
    return values.struct(tuple, items.items)


def _compared(relation: Callable[..., bool], a: tuple[object, ...], b: tuple[object, ...]) -> bool:
    if not isinstance(b, tuple):
        return NotImplemented
    if len(a) == 0 or len(b) == 0:
        return relation(len(a), len(b))
    if not (has_fixed_length(a) and has_fixed_length(b)):
        for one, other in zip(a, b):  # noqa: B905
            if one != other:
                return _compared(relation, (one,), (other,))
        return relation(len(a), len(b))
    if a[0] == b[0]:
        return _compared(relation, a[1:], b[1:])
    require(a[0] == a[0] or b[0] == b[0], "it compares tuples that hold NaN")
    if relation is operator.eq or relation is operator.ne:
        return relation is operator.ne
    return relation(a[0], b[0])


def _comparison(relation: Callable[..., bool]) -> Callable[..., bool]:
    return lambda a, b: _compared(relation, a, b)


for _name in ("lt", "le", "eq", "ne", "gt", "ge"):
    compiles(getattr(tuple, f"__{_name}__"))(_comparison(getattr(operator, _name)))
compiles(tuple.__contains__, list.__contains__, deque.__contains__, range.__contains__)(holds)


@compiles(tuple.index, list.index, deque.index)
def _index(items: Sequence[object], value: object) -> int:
    for place, item in enumerate(items):
        if item == value:
            return place
    raise ValueError


@compiles(tuple.count, list.count, deque.count)
def _count(items: Sequence[object], value: object) -> int:
    require(value == value, "it counts NaN")
    return sum(1 for item in items if item == value)


@primitive(range, pure=True, lazy=True)
def _range(first: Value, *rest: Value) -> Value:
    one = values.const(1)
    bounds = [first, *rest, one][:3] if rest else [values.const(0), first, one]
    regs = [casts.as_index(bound.computed()) for bound in bounds]
    flow.give_up_if(regs[2].eq(0), "a range has a step of 0")
    for reg in regs if ir.current().checked else ():  # Then stepping cannot overflow.
        flow.give_up_if(
            (reg + 2**61).compare("ugt", 2**62)
            if reg.known is None or abs(reg.known) > 2**61
            else ir.FALSE,
            casts.TOO_BIG,
        )
    return values.struct(range, [values.whole(reg) for reg in regs])


@compiles(range.__len__)
def _range_length(steps: range) -> int:
    return max(0, -((steps.start - steps.stop) // steps.step))


@compiles(range.__bool__)
def _range_has_items(steps: range) -> bool:
    return len(steps) > 0


@compiles(range.__getitem__)
def _range_item(steps: range, index: int) -> int:
    index = operator.index(index) + len(steps) * (index < 0)
    require(0 <= index < len(steps), "an index is out of range")
    return int(steps.start + index * steps.step)


@unchecked
def _next_number(number: int, stop: int, step: int) -> Step:
    if number < stop if step > 0 else number > stop:
        return number, stepping(_next_number, number + step, stop, step)
    return None


@compiles(range.__iter__)
def _numbers(steps: range) -> Iterator[int]:
    return stepping(_next_number, steps.start, steps.stop, steps.step)


@unchecked
def _next_item(items: Sequence[object], index: int) -> Step:
    if index < len(items):
        return items[index], stepping(_next_item, items, index + 1)
    return None


@compiles(tuple.__iter__, list.__iter__, np.ndarray.__iter__)
def _items(items: Sequence[object]) -> Iterator[object]:
    return stepping(_next_item, items, 0)


def _previous_item(items: Sequence[object], index: int) -> Step:
    if 0 <= index < len(items):
        return items[index], stepping(_previous_item, items, index - 1)
    return None


@compiles(reversed)
def _reversed(items: Sequence[object]) -> Iterator[object]:
    if not isinstance(items, (list, tuple, range, np.ndarray)):
        return items.__reversed__()
    return stepping(_previous_item, items, len(items) - 1)


def _next_numbered(iterator: Iterator[object], number: int) -> Step:
    pair = advance(iterator)
    if pair is None:
        return None
    item, rest = pair
    return (number, item), stepping(_next_numbered, rest, number + 1)


@compiles(enumerate)
def _enumerate(iterable: Iterable[object], start: int = 0) -> Iterator[object]:
    return stepping(_next_numbered, iter(iterable), operator.index(start))


def _advance_all(iterators: tuple[Iterator[object], ...], strict: bool, first: bool) -> Step:
    """The next item of each, and the iterators after those."""
    if len(iterators) == 0:
        return (), ()
    pair = advance(iterators[0])
    if pair is None:
        if strict and not (first and _all_spent(iterators[1:])):
            raise ValueError
        return None
    item, rest = pair
    others = _advance_all(iterators[1:], strict, False)
    if others is None:
        return None
    items, rests = others
    return (item, *items), (rest, *rests)


def _all_spent(iterators: tuple[Iterator[object], ...]) -> bool:
    return len(iterators) == 0 or (advance(iterators[0]) is None and _all_spent(iterators[1:]))


def _next_together(iterators: tuple[Iterator[object], ...], strict: bool) -> Step:
    pair = _advance_all(iterators, strict, True)
    if pair is None or len(iterators) == 0:
        return None
    items, rests = pair
    return items, stepping(_next_together, rests, strict)


@primitive(zip)
def _zip(*iterables: Value, strict: Value = values.const(False)) -> Value:
    iterators = values.struct(tuple, [calls.run(iter, iterable) for iterable in iterables])
    return calls.run(stepping, values.const(_next_together), iterators, strict)


def _mapped(function: Callable[..., object], rows: Iterator[tuple[object]]) -> Iterator[object]:
    for row in rows:
        yield function(*row)


@compiles(map)
def _map(function: Callable[..., object], *iterables: Iterable[object]) -> Iterator[object]:
    return _mapped(function, zip(*iterables))  # noqa: B905


def _filtered(test: Callable[..., object] | None, items: Iterator[object]) -> Iterator[object]:
    for item in items:
        if item if test is None else test(item):
            yield item


@compiles(filter)
def _filter(test: Callable[..., object] | None, iterable: Iterable[object]) -> Iterator[object]:
    return _filtered(test, iter(iterable))


@primitive(attributes.REPLACE)
def _replace(record: Value, /, **changes: Value) -> Value:
    fields = dict(zip(record.tag._fields, record.items, strict=True))
    if changes.keys() - fields.keys():
        raise WouldRaise("a named tuple has no such field")
    return values.struct(record.tag, [objects.settled(v) for v in (fields | changes).values()])
