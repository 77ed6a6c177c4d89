"""`itertools`, `functools` and other small tools of Python's."""

import functools
import itertools
import math
import operator
import statistics
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from olsim.compiler.codegen import calls, objects, values
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Unsupported, Value
from olsim.compiler.library.basics import ABSENT, advance, refuse, require

Items = Iterable[object]
Rows = Iterator[tuple[object, ...]]
Step = Callable[[object, object], object]


@primitive(functools.partial)
def _partial(function: Value, /, *given: Value, **named: Value) -> Value:
    pairs = [values.struct(tuple, [values.const(name), value]) for name, value in named.items()]
    parts = [function, values.struct(tuple, given), values.struct(tuple, pairs)]
    return objects.settled(values.struct(functools.partial, parts))


@primitive(functools.partial.__call__)
def _call_partial(partial: Value, /, *given: Value, **named: Value) -> Value:
    function, first, pairs = partial.items
    own = {str(values.known(name)): value for name, value in (pair.items for pair in pairs.items)}
    return calls.call(function, [*first.items, *given], own | named)


@compiles(functools.reduce)
def _reduce(function: Step, items: Items, initial: object = ABSENT, /) -> object:
    total, rest = advance(iter(items)) if initial is ABSENT else (initial, items)
    for item in rest:
        total = function(total, item)
    return total


@compiles(operator.itemgetter)
def _itemgetter(key: object, /) -> Callable[[object], object]:
    return lambda container: container[key]


@compiles(operator.attrgetter)
def _attrgetter(name: str, /) -> Callable[[object], object]:
    if "." in name:
        refuse("compiled code has attrgetter for one name only; use a lambda")
    return lambda owner: getattr(owner, name)


@compiles(itertools.count)
def _count(start: float = 0, step: float = 1) -> Iterator[float]:
    while True:
        yield start
        start = start + step


@compiles(itertools.repeat)
def _repeat(object: object, times: int | None = None) -> Items:
    return (object for _ in (itertools.count() if times is None else range(times)))


@compiles(itertools.chain)
def _chain(*iterables: Items) -> Items:
    return (item for iterable in iterables for item in iterable)


def _sliced(items: Iterator[object], start: int, stop: int | None, step: int) -> Items:
    place = 0
    while (stop is None or place < max(start, stop)) and (pair := advance(items)) is not None:
        item, items = pair
        if place >= start and (place - start) % step == 0:
            yield item
        place += 1


@compiles(itertools.islice)
def _islice(items: Items, first: int | None, /, *rest: int | None) -> Items:
    bounds = slice(first, *rest)
    start, step = bounds.start or 0, 1 if bounds.step is None else bounds.step
    require(start >= 0 and step > 0 and (bounds.stop or 0) >= 0, "a count is negative")
    return _sliced(iter(items), start, bounds.stop, step)


def _running(items: Iterator[object], function: Step) -> Items:
    if (pair := advance(items)) is not None:
        total, rest = pair
        yield total
        for item in rest:
            total = function(total, item)
            yield total


@compiles(itertools.accumulate)
def _accumulate(iterable: Items, func: Step = operator.add) -> Items:
    return _running(iter(iterable), func)


@compiles(itertools.pairwise)
def _pairwise(iterable: Items, /) -> Rows:
    return itertools.islice(
        _running(((x, x) for x in iterable), lambda a, b: (a[1], b[0])), 1, None
    )


def _rows_of(pools: tuple[list[object], ...]) -> Rows:
    if len(pools) == 0:
        return iter(((),))
    return ((item, *rest) for item in pools[0] for rest in _rows_of(pools[1:]))


@primitive(itertools.product)
def _product(*iterables: Value, repeat: Value = values.const(1)) -> Value:
    pools = [calls.run(list, iterable) for iterable in iterables]
    return calls.run(_rows_of, values.struct(tuple, pools * values.known(repeat, "repeat")))


def _choices(pool: list[object], first: int, count: int) -> Rows:
    if count == 0:
        return iter(((),))
    places = range(first, len(pool))
    return ((pool[i], *rest) for i in places for rest in _choices(pool, i + 1, count - 1))


@primitive(itertools.combinations)
def _combinations(iterable: Value, r: Value) -> Value:
    count = values.const(values.known(r, "the length of a combination"))
    return calls.run(_choices, calls.run(list, iterable), values.const(0), count)


def _arrangements(pool: list[object], taken: tuple[int, ...], count: int) -> Rows:
    if len(taken) == count:
        return iter(((),))
    free = (i for i in range(len(pool)) if i not in taken)
    return ((pool[i], *rest) for i in free for rest in _arrangements(pool, (*taken, i), count))


@primitive(itertools.permutations)
def _permutations(iterable: Value, r: Value) -> Value:
    count = values.const(range(values.known(r, "the length of a permutation")).stop)
    return calls.run(_arrangements, calls.run(list, iterable), values.const(()), count)


@compiles(statistics.fmean)
def _fmean(data: Iterable[float]) -> float:
    items = list(data)
    return math.fsum(items) / len(items)


@primitive(np.errstate)
def _errstate(**settings: Value) -> Value:
    """Compiled code never warns, so it has nothing to turn off."""
    known = settings.keys() <= {"all", "divide", "over", "under", "invalid"}
    if not known or any(values.known(v) not in ("ignore", "warn") for v in settings.values()):
        raise Unsupported("compiled code has errstate for 'ignore' only; test with np.isfinite")
    return values.struct(np.errstate, [])


@compiles(np.errstate.__enter__, np.errstate.__exit__)
def _nothing(*given: object) -> None:
    return None
