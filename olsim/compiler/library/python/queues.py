"""Deques, heaps and sorted lists."""

import bisect
import heapq
import operator
from collections import deque
from collections.abc import Callable, Iterable, Iterator

from olsim.compiler.codegen import casts, objects, values
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import new_list, require, stepping
from olsim.compiler.library.python.sequences import Step
from olsim.compiler.runtime.heap import FIRST, MAXLEN

Queue = deque[object]
Items = list[float]
Key = Callable[[object], float] | None


@primitive()
def _limit(queue: Value) -> Value:
    return values.whole(objects.word(queue, MAXLEN))


@primitive()
def _set_limit(queue: Value, most: Value) -> Value:
    objects.set_word(queue, MAXLEN, casts.as_index(most))
    return values.NONE


@primitive()
def _start_of(queue: Value) -> Value:
    return values.whole(objects.word(queue, FIRST).to("ptrtoint", "i64"))


@compiles(deque)
def _deque(iterable: Iterable[object] = (), maxlen: int | None = None) -> Queue:
    require(maxlen is None or (isinstance(maxlen, int) and maxlen >= 0), "that is no maxlen")
    made = new_list(deque)
    _set_limit(made, -1 if maxlen is None else maxlen)
    made.extend(iterable)
    return made


@compiles(deque.maxlen)
def _maxlen(queue: Queue) -> int | None:
    return None if _limit(queue) < 0 else _limit(queue)


@compiles(deque.copy)
def _copy(queue: Queue) -> Queue:
    return deque(queue, queue.maxlen)


@compiles(deque.__getitem__)
def _item(queue: Queue, index: int) -> object:
    return list.__getitem__(queue, operator.index(index))


@compiles(deque.__setitem__)
def _set_item(queue: Queue, index: int, item: object) -> None:
    list.__setitem__(queue, operator.index(index), item)


@compiles(deque.__delitem__)
def _delete(queue: Queue, index: int) -> None:
    list.__delitem__(queue, operator.index(index))


@compiles(deque.append)
def _append(queue: Queue, item: object) -> None:
    list.append(queue, item)
    if 0 <= _limit(queue) < len(queue):
        del queue[0]


@compiles(deque.appendleft)
def _append_left(queue: Queue, item: object) -> None:
    list.insert(queue, 0, item)
    if 0 <= _limit(queue) < len(queue):
        del queue[-1]


@compiles(deque.extend)
def _extend(queue: Queue, more: Iterable[object]) -> None:
    for item in list(more) if isinstance(more, deque) else more:  # It may be the same one.
        queue.append(item)


@compiles(deque.extendleft)
def _extend_left(queue: Queue, more: Iterable[object]) -> None:
    for item in list(more) if isinstance(more, deque) else more:
        queue.appendleft(item)


@compiles(deque.pop)
def _pop(queue: Queue) -> object:
    return list.pop(queue)


@compiles(deque.popleft)
def _pop_left(queue: Queue) -> object:
    return list.pop(queue, 0)


@compiles(deque.rotate)
def _rotate(queue: Queue, steps: int = 1, /) -> None:
    for _ in range(-steps % max(len(queue), 1)):
        queue.append(queue.popleft())


def _next_item(queue: Queue, index: int, step: int, start: int, length: int) -> Step:
    require(len(queue) == length and _start_of(queue) == start, "a loop changes its deque")
    if 0 <= index < length:
        return queue[index], stepping(_next_item, queue, index + step, step, start, length)
    return None


@compiles(deque.__iter__)
def _items(queue: Queue) -> Iterator[object]:
    return stepping(_next_item, queue, 0, 1, _start_of(queue), len(queue))


@compiles(deque.__reversed__)
def _items_backwards(queue: Queue) -> Iterator[object]:
    return stepping(_next_item, queue, len(queue) - 1, -1, _start_of(queue), len(queue))


def _rise(heap: Items, place: int, top: int, item: float) -> None:
    while place > top and item < heap[(place - 1) // 2]:
        heap[place], place = heap[(place - 1) // 2], (place - 1) // 2
    heap[place] = item


def _sink(heap: Items, top: int, item: float) -> None:
    """Down to a leaf and then up again, which leaves equal items where Python does."""
    place = top
    while (child := 2 * place + 1) < len(heap):
        child += bool(child + 1 < len(heap) and not heap[child] < heap[child + 1])
        heap[place], place = heap[child], child
    _rise(heap, place, top, item)


@compiles(heapq.heappush)
def _heappush(heap: Items, item: float, /) -> None:
    heap.append(item)
    _rise(heap, len(heap) - 1, 0, heap[-1])


@compiles(heapq.heapreplace)
def _heapreplace(heap: Items, item: float, /) -> float:
    least, heap[0] = heap[0], item
    _sink(heap, 0, heap[0])
    return least


@compiles(heapq.heappop)
def _heappop(heap: Items, /) -> float:
    last = heap.pop()
    return heapq.heapreplace(heap, last) if heap else last


@compiles(heapq.heappushpop)
def _heappushpop(heap: Items, item: float, /) -> float:
    return heapq.heapreplace(heap, item) if heap and heap[0] < item else item


@compiles(heapq.heapify)
def _heapify(heap: Items, /) -> None:
    for top in range(len(heap) // 2 - 1, -1, -1):
        _sink(heap, top, heap[top])


@compiles(heapq.nsmallest)
def _nsmallest(n: int, iterable: Iterable[float], key: Key = None) -> Items:
    return sorted(iterable, key=key)[: max(n, 0)]


@compiles(heapq.nlargest)
def _nlargest(n: int, iterable: Iterable[float], key: Key = None) -> Items:
    return sorted(iterable, key=key, reverse=True)[: max(n, 0)]


def _place(a: Items, x: float, low: int, high: int | None, key: Key, right: bool) -> int:
    require(low >= 0 and (high is None or high >= 0), "an index is out of range")
    low, high = operator.index(low), len(a) if high is None else operator.index(high)
    while low < high:
        middle = (low + high) // 2
        mark = a[middle] if key is None else key(a[middle])
        low, high = (middle + 1, high) if (not x < mark if right else mark < x) else (low, middle)
    return low


@compiles(bisect.bisect_left)
def _left(a: Items, x: float, lo: int = 0, hi: int | None = None, *, key: Key = None) -> int:
    return _place(a, x, lo, hi, key, False)


@compiles(bisect.bisect_right)
def _right(a: Items, x: float, lo: int = 0, hi: int | None = None, *, key: Key = None) -> int:
    return _place(a, x, lo, hi, key, True)


@compiles(bisect.insort_left)
def _insort_left(a: Items, x: float, *, key: Key = None) -> None:
    a.insert(bisect.bisect_left(a, x if key is None else key(x), key=key), x)


@compiles(bisect.insort_right)
def _insort_right(a: Items, x: float, *, key: Key = None) -> None:
    a.insert(bisect.bisect_right(a, x if key is None else key(x), key=key), x)
