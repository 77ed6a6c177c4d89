"""Dicts, with their relatives in `collections`."""

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator

from olsim.compiler.codegen import calls, values
from olsim.compiler.codegen.registry import compiles, primitive
from olsim.compiler.codegen.values import Value
from olsim.compiler.library.basics import ABSENT, refuse
from olsim.compiler.library.python import tables
from olsim.compiler.library.python.tables import (
    ITEMS,
    KEYS,
    VALUES,
    add,
    entries,
    find,
    new_table,
    remove,
)

Dict = dict[object, object]
Pairs = Dict | Iterable[tuple[object, object]]


def _both(name: str) -> list[object]:
    return [vars(cls)[name] for cls in (dict, OrderedDict) if name in vars(cls)]


def _filled(made: Dict, other: Pairs) -> Dict:
    for key, value in other.items() if isinstance(other, dict) else other:
        made[key] = value
    return made


@compiles(dict)
def _dict(other: Pairs = (), /, **named: object) -> Dict:
    return _updated(new_table(dict), other, **named)


@compiles(OrderedDict)
def _ordered_dict(other: Pairs = (), /) -> Dict:
    return _filled(new_table(OrderedDict), other)


@compiles(defaultdict)
def _defaultdict(factory: Callable[[], object] | None = None, other: Pairs = (), /) -> Dict:
    return _filled(new_table(defaultdict, factory), other)


@compiles(*_both("copy"), defaultdict.copy, Counter.copy)
def _copy(table: Dict) -> Dict:
    return _filled(new_table(type(table), table._factory), table)


@compiles(vars(dict)["fromkeys"])
def _fromkeys(cls: type, keys: Iterable[object], value: object = None, /) -> Dict:
    made = cls()
    return _filled(made, ((key, value) for key in keys))


@compiles(dict.__len__)
def _length(table: Dict) -> int:
    return table._size


@compiles(dict.__contains__)
def _contains(table: Dict, key: object) -> bool:
    return find(table, key) >= 0


@compiles(dict.__getitem__)
def _item(table: Dict, key: object) -> object:
    if (place := find(table, key)) >= 0:
        return table._values[place]
    if isinstance(table, Counter):
        return 0
    if table._factory is None:
        raise KeyError
    value = table._factory()
    table[key] = value
    return value


@compiles(*_both("__setitem__"))
def _set_item(table: Dict, key: object, value: object) -> None:
    if (place := find(table, key)) >= 0:
        table._values[place] = value
    else:
        add(table, key, value)


@compiles(*_both("__delitem__"), Counter.__delitem__)
def _delete(table: Dict, key: object) -> None:
    if not isinstance(table, Counter) or key in table:
        remove(table, find(table, key))


@compiles(dict.get)
def _get(table: Dict, key: object, default: object = None, /) -> object:
    place = find(table, key)
    return table._values[place] if place >= 0 else default


@compiles(*_both("setdefault"))
def _setdefault(table: Dict, key: object, default: object = None, /) -> object:
    if key not in table:
        add(table, key, default)
    return table[key]


@compiles(*_both("pop"))
def _pop(table: Dict, key: object, default: object = ABSENT, /) -> object:
    place = find(table, key)
    return remove(table, place) if default is ABSENT or place >= 0 else default


@compiles(dict.popitem)
def _popitem(table: Dict) -> tuple[object, object]:
    return _pop_end(table)


@compiles(OrderedDict.popitem)
def _pop_end(table: Dict, last: bool = True) -> tuple[object, object]:
    key = next(entries(table, KEYS, -1 if last else 1))
    return key, table.pop(key)


@compiles(OrderedDict.move_to_end)
def _move_to_end(table: Dict, key: object) -> None:
    place = find(table, key)
    add(table, table._keys[place], remove(table, place))


@compiles(*_both("update"))
def _update(table: Dict, other: Pairs = (), /, **named: object) -> None:
    _updated(table, other, **named)


@primitive()
def _updated(table: Value, other: Value, /, **named: Value) -> Value:
    pairs = [values.struct(tuple, [values.const(name), value]) for name, value in named.items()]
    return calls.run(_filled, calls.run(_filled, table, other), values.struct(tuple, pairs))


@compiles(dict.__or__)
def _merged(table: Dict, other: Dict) -> Dict:
    if type(other) is not dict:
        refuse("compiled code has | for plain dicts only")
    return _filled(table.copy(), other)


@compiles(dict.__eq__)
def _equal(table: Dict, other: Dict) -> bool:
    if type(table) is not dict or type(other) is not dict:
        refuse("compiled code has == for plain dicts only")
    same = (key in other and (value,) == (other[key],) for key, value in table.items())
    return len(table) == len(other) and all(same)


compiles(*_both("clear"))(tables.clear)


@compiles(*_both("__iter__"))
def _keys(table: Dict) -> Iterator[object]:
    return entries(table, KEYS)


@compiles(*_both("__reversed__"))
def _keys_backwards(table: Dict) -> Iterator[object]:
    return entries(table, KEYS, -1)


@primitive()
def _viewed(view: Value) -> Value:
    return view.items[0]


def _register_view(name: str, part: int) -> None:
    view = type(getattr({}, name)())
    primitive(*_both(name))(lambda table: values.struct(view, [table]))
    compiles(view.__len__)(lambda own: len(_viewed(own)))
    compiles(view.__iter__)(lambda own: entries(_viewed(own), part))
    compiles(view.__reversed__)(lambda own: entries(_viewed(own), part, -1))


for _name, _part in (("keys", KEYS), ("values", VALUES), ("items", ITEMS)):
    _register_view(_name, _part)
compiles(type({}.keys()).__contains__)(lambda view, key: key in _viewed(view))


@compiles(Counter)
def _counter(items: Iterable[object] = (), /) -> Dict:
    made = new_table(Counter)
    made.update(items)
    return made


@compiles(Counter.update)
def _count_up(counts: Dict, items: Iterable[object], /) -> None:
    if isinstance(items, dict) and not counts:
        _filled(counts, items)
    elif isinstance(items, dict):
        for key, count in items.items():
            counts[key] = count + counts[key]
    else:
        for key in items:
            counts[key] = counts[key] + 1


@compiles(Counter.subtract)
def _count_down(counts: Dict, items: Iterable[object], /) -> None:
    for key, count in items.items() if isinstance(items, dict) else ((key, 1) for key in items):
        counts[key] = counts[key] - count


@compiles(Counter.total)
def _total(counts: Dict) -> float:
    return sum(counts.values())


@compiles(Counter.most_common)
def _most_common(counts: Dict, n: int | None = None) -> list[tuple[object, float]]:
    ranked = sorted(counts.items(), key=lambda entry: entry[1], reverse=True)
    return ranked if n is None else ranked[: max(n, 0)]
