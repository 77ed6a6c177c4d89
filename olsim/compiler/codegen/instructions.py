"""The operations of bytecode that take so many values from the stack, and leave one."""

import builtins
import operator
from collections.abc import Sequence
from types import CodeType

from olsim.compiler.analysis import types
from olsim.compiler.analysis.bytecode import Op, body_of
from olsim.compiler.analysis.sources import MISSING
from olsim.compiler.analysis.types import Array, Const, Marker, Ref, Unknown
from olsim.compiler.codegen import attributes, calls, flow, objects, values
from olsim.compiler.codegen.program import program
from olsim.compiler.codegen.tags import (
    Display,
    Nested,
    Source,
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
        return op.name not in ("assign", "call_starred")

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
        if not self.source.is_library and any(map(is_iterator, types.within(value.type))):
            self.names[name] = _SPENT

        def bound(one: Value) -> Value:
            if one.type == types.UNSET:
                raise WouldRaise(f"the name '{name}' has no value yet")
            return one

        unsure = types.UNSET in types.options(value.type)
        return values.dispatch(bound, [value]) if unsure else value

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
        callee, *arguments = [value for value in given if value.type != _NULL]
        assert isinstance(op.detail, tuple)
        split = len(arguments) - len(op.detail)
        keywords = dict(zip(op.detail, arguments[split:], strict=True))
        return calls.call(callee, arguments[:split], keywords)

    def make_call_starred(self, op: Op, *given: Value) -> Value:
        callee, arguments, *keywords = [value for value in given if value.type != _NULL]
        if isinstance(arguments.type, Unknown):
            return arguments

        def spread(sequence: Value) -> Value:
            if keywords or not is_sequence(sequence.type):
                raise Unsupported("it spreads something other than a tuple with * or **")
            return calls.call(callee, sequence.items, {})

        return values.dispatch(spread, [arguments])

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
