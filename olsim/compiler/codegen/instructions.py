"""The operations of bytecode that take so many values from the stack, and leave one."""

import builtins
import importlib
import operator
from collections.abc import Sequence
from types import CellType, CodeType

from olsim.compiler.analysis import types
from olsim.compiler.analysis.bytecode import Op, body_of
from olsim.compiler.analysis.sources import MISSING
from olsim.compiler.analysis.types import Array, Const, Marker, Ref, Unknown
from olsim.compiler.codegen import attributes, calls, flow, objects, values
from olsim.compiler.codegen.program import program
from olsim.compiler.codegen.tags import (
    Display,
    Keywords,
    Nested,
    Source,
    class_of,
    is_iterator,
    is_sequence,
)
from olsim.compiler.codegen.values import Unsupported, Value, WouldRaise

_NULL, _SPENT = Const(Marker.NULL), Value(Const(Marker.SPENT))


class Instructions:
    """Has a method `make_NAME` for each such operation. `index` is that of the present one."""

    def __init__(self, source: Source, names: dict[str, Value]) -> None:
        self.source, self.body, self.names, self.index = source, body_of(source.code), names, 0
        # The attributes that arrays were just read from, since `self.a += b` assigns one back.
        self.origins: dict[str, tuple[str, str]] = {}

    def is_quiet(self, op: Op, given: Sequence[Value]) -> bool:
        """Whether the operation can change no array."""
        if op.name == "attribute":
            return not attributes.runs_code(given[0], str(op.detail))
        if op.name == "apply":
            return calls.is_quiet(Value(Const(op.detail)), given)
        if op.name == "call":
            callee, *arguments = [value for value in given if value.type != _NULL]
            return calls.is_quiet(callee, arguments, op.detail)  # type: ignore[arg-type]
        return op.name not in ("assign", "call_starred", "build_dict", "merge")

    def make_const(self, op: Op) -> Value:
        return values.const(op.detail)

    def make_global(self, op: Op) -> Value:
        name = str(op.detail)
        found = self.source.home.__globals__.get(name, vars(builtins).get(name, MISSING))
        if found is MISSING:
            raise WouldRaise(f"the name '{name}' is not defined")
        return objects.global_value(found)

    def make_load(self, op: Op) -> Value:
        name = str(op.detail)
        value = self.names.get(name, values.UNSET)
        if _SPENT.type in types.options(value.type):
            raise Unsupported(f"it uses the iterator '{name}' twice; make it a list")
        if isinstance(value.tag, Keywords) and self.body.ops[self.index + 1].name != "merge":
            value = self.names[name] = objects.settled(value)
        if not self.source.is_library and any(map(is_iterator, types.within(value.type))):
            self.names[name] = _SPENT
        return _with_value(value)

    def make_cell(self, op: Op, value: Value) -> Value:
        cell = objects.new_object(CellType)
        objects.store(cell, "contents", value)
        return cell

    def make_contents(self, op: Op, held: Value) -> Value:
        """A name of an outer function is held by value, unless it changes."""
        is_cell = class_of(held.type) is CellType
        return _with_value(objects.load(held, "contents")) if is_cell else held

    def make_fill(self, op: Op, value: Value, cell: Value) -> Value:
        if class_of(cell.type) is not CellType:
            raise Unsupported("it changes a nonlocal name that outlives the round; keep it on self")
        objects.store(cell, "contents", value)
        return values.NONE

    def make_import(self, op: Op, level: Value, names: Value) -> Value:
        name = str(op.detail)
        package = name.partition(".")[0]
        if values.known(level) or package not in attributes.FIXED_PACKAGES:
            raise Unsupported("it imports; move that to the top of the file")
        try:
            module = importlib.import_module(name)
        except ImportError:
            raise WouldRaise(f"there is no module '{name}'") from None
        return values.const(module if values.known(names) else importlib.import_module(package))

    def make_unsupported(self, op: Op, *given: Value) -> Value:
        raise Unsupported(op.detail)

    def make_save(self, op: Op) -> Value:
        return self.names.get(str(op.detail), values.UNSET)

    def make_attribute(self, op: Op, owner: Value) -> Value:
        if isinstance(owner.type, Unknown):
            return owner
        found = attributes.attribute(owner, str(op.detail))
        is_field = isinstance(owner.type, Ref) and not attributes.runs_code(owner, str(op.detail))
        if is_field and isinstance(found.type, Array):
            self.origins[found.parts[1].name] = owner.reg.name, str(op.detail)
        return found

    def make_assign(self, op: Op, value: Value, owner: Value) -> Value:
        if isinstance(owner.type, Unknown):
            return owner
        name = str(op.detail)
        if isinstance(value.type, Array) and isinstance(owner.type, Ref) and not value.lazy:
            before = self.body.ops[self.index - 2]
            in_place = before.name == "apply" and self.body.ops[self.index - 1].name == "swap"
            same = self.origins.get(value.parts[1].name) == (owner.reg.name, name)
            if in_place and same and name not in objects.shape_of(owner).assigned:
                return values.NONE
        return attributes.assign(owner, name, objects.settled(value))

    def make_apply(self, op: Op, *arguments: Value) -> Value:
        return calls.run(op.detail, *arguments)

    def make_call(self, op: Op, *given: Value) -> Value:
        return calls.call(*parted(op, given))

    def make_call_starred(self, op: Op, *given: Value) -> Value:
        callee, arguments, *mapping = [value for value in given if value.type != _NULL]
        if any(isinstance(value.type, Unknown) for value in (arguments, *mapping)):
            return values.UNKNOWN
        keywords = _keywords_in(mapping[0]) if mapping else {}

        def spread(sequence: Value) -> Value:
            if is_sequence(sequence.type):
                return calls.call(callee, sequence.items, keywords)
            if callee.type == Const(zip) and not keywords:
                rows = calls.run(list, sequence)
                if is_sequence(objects.field_type(rows, types.ITEMS)):
                    return calls.run(iter, calls.run(_columns, rows))
            raise Unsupported("it spreads a list or an array with *; pass it whole")

        return values.dispatch(spread, [arguments])

    def make_build_dict(self, op: Op, *given: Value) -> Value:
        given = tuple(value.computed() for value in given)
        keys, items = (given[-1].items, given[:-1]) if op.detail else (given[::2], given[1::2])
        names = tuple(getattr(key.type, "value", None) for key in keys)
        if all(type(name) is str for name in names) and len(set(names)) == len(names):
            return values.struct(Keywords(program().site(), names), items)  # type: ignore[arg-type]
        return calls.dict_of(list(zip(keys, items, strict=True)))

    def make_merge(self, op: Op, *mappings: Value) -> Value:
        if any(isinstance(mapping.type, Unknown) for mapping in mappings):
            return values.UNKNOWN
        first, second = map(_keywords_in, mappings)
        if first.keys() & second.keys():
            raise WouldRaise("a call has a keyword twice")
        both = first | second
        return values.struct(Keywords(program().site(), tuple(both)), list(both.values()))

    def make_build_tuple(self, op: Op, *items: Value) -> Value:
        return values.struct(tuple, [item.computed() for item in items])

    def make_build_list(self, op: Op, *items: Value) -> Value:
        return values.struct(Display(program().site()), [item.computed() for item in items])

    def make_function(self, op: Op, code: Value) -> Value:
        assert isinstance(code.type, Const)
        assert isinstance(code.type.value, CodeType)
        source = Source(code.type.value, self.source.home)
        return values.struct(Nested(source), [values.const(()), values.const(())])

    def make_complete(self, op: Op, part: Value, function: Value) -> Value:
        """Gives a new function its defaults (1) or its closure (8). Annotations do not matter."""
        if isinstance(function.type, Unknown):
            return function
        if op.detail == 2:
            raise Unsupported("an inner function has keyword-only defaults")
        defaults, cells = function.items
        part = objects.settled(part)
        parts = [part if op.detail == 1 else defaults, part if op.detail == 8 else cells]
        return values.struct(function.tag, parts)


def parted(op: Op, given: Sequence[Value]) -> tuple[Value, list[Value], dict[str, Value]]:
    """A call's callee, arguments and keywords."""
    callee, *arguments = [value for value in given if value.type != _NULL]
    assert isinstance(op.detail, tuple)
    split = len(arguments) - len(op.detail)
    return callee, arguments[:split], dict(zip(op.detail, arguments[split:], strict=True))


def _with_value(value: Value) -> Value:
    def bound(one: Value) -> Value:
        if one.type == types.UNSET:
            raise WouldRaise("a name has no value yet")
        return one

    return values.dispatch(bound, [value]) if types.UNSET in types.options(value.type) else value


def _keywords_in(mapping: Value) -> dict[str, Value]:
    """What `**` spreads. A dict in memory must have every key that its type allows."""
    if isinstance(mapping.tag, Keywords):
        return dict(zip(mapping.tag.names, mapping.items, strict=True))
    if class_of(mapping.type) is dict:
        keys = types.options(objects.field_type(objects.load(mapping, "_keys"), types.ITEMS))
        if all(class_of(key) is str for key in keys):
            size = calls.run(len, mapping).reg
            flow.give_up_if(size.ne(len(keys)), "it spreads a dict whose keys change")
            found = map(Value, keys)
            return {str(values.known(k)): calls.run(operator.getitem, mapping, k) for k in found}
    raise Unsupported("it spreads something other than a dict of names with **")


def _columns(rows: list[tuple[object, ...]], first: int = 0) -> tuple[object, ...]:
    """What `zip(*rows)` gives, for a list of tuples that have one length."""
    if first == len(rows[0]):
        return ()
    return (tuple([row[first] for row in rows]), *_columns(rows, first + 1))


def unpacked(value: Value, op: Op) -> Value:
    """A tuple of the targets of an assignment. `op.detail` is the place of a starred one."""
    count, star = op.number, op.detail
    if isinstance(value.type, Unknown):
        return value
    if is_sequence(value.type):
        items = value.items
        if isinstance(star, int) and len(items) >= count - 1:
            end = len(items) - (count - 1 - star)
            items[star:end] = [values.struct(Display(program().site()), items[star:end])]
        if len(items) != count:
            raise WouldRaise("it unpacks too many or too few values")
        return values.struct(tuple, items)
    if star is not None or not isinstance(value.type, Array):
        value = calls.run(list, value)
    size = calls.run(len, value).reg
    flow.give_up_if(
        size.ne(count) if star is None else size < count - 1, "it unpacks too few values"
    )
    keys: list[object] = list(range(count))
    if isinstance(star, int):
        keys[star:] = [slice(star, star + 1 - count or None), *range(star + 1 - count, 0)]
    return values.struct(tuple, [calls.run(operator.getitem, value, values.const(k)) for k in keys])
