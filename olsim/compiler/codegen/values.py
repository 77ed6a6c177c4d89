"""Values in code being written, and the joining of the paths that lead to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from olsim.compiler.analysis import types
from olsim.compiler.analysis.types import Const, Scalar, Struct, Type, Union, Unknown, slots
from olsim.compiler.codegen import flow, ir, memory
from olsim.compiler.codegen.ir import Reg

if TYPE_CHECKING:
    from olsim.compiler.codegen.arrays.elementwise import Expression


class Unsupported(Exception):
    """Python can do this, and compiled code cannot. The message says why, and what would work."""


class WouldRaise(Exception):
    """Python raises here, so compiled code gives up if it ever comes this way."""


class Unreachable(Exception):
    """The code so far always gives up, so nothing follows it."""


@dataclass(frozen=True)
class Value:
    """`parts` fill the slots of `type`.

    A `lazy` array is not computed yet, and its parts are only the owners of what it will read.
    """

    type: Type
    parts: tuple[Reg, ...] = ()
    lazy: "Expression | None" = None

    @property
    def reg(self) -> Reg:
        """A number's or a pointer's register."""
        return convert(self, types.widened(self.type)).parts[0]

    @property
    def tag(self) -> object:
        return self.type.tag if isinstance(self.type, Struct) else None

    @property
    def items(self) -> list["Value"]:
        assert isinstance(self.type, Struct)
        found, first = [], 0
        for kind in self.type.items:
            found.append(Value(kind, self.parts[first : first + len(slots(kind))]))
            first += len(slots(kind))
        return found

    def computed(self) -> "Value":
        """The same value, but not lazy."""
        if self.lazy is None:
            return self
        array = self.lazy.compute()
        return struct(self.tag, [array]) if self.tag else array

    def option(self, kind: Type) -> "Value":
        """Of a union, where it is known to hold that type."""
        assert isinstance(self.type, Union)
        return Value(kind, tuple(self.parts[i] for i in types.places(self.type, kind)))


NONE, UNSET, UNKNOWN = Value(types.NONE), Value(types.UNSET), Value(Unknown())


def struct(tag: object, items: Sequence[Value]) -> Value:
    assert not any(item.lazy for item in items)
    parts = tuple(part for item in items for part in item.parts)
    return Value(Struct(tag, tuple(item.type for item in items)), parts)


def const(value: object) -> Value:
    if isinstance(value, frozenset):  # as in `x in {1, 2}`
        return struct(frozenset, [const(item) for item in value])
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_fields")):
        return struct(type(value), [const(item) for item in value])
    if isinstance(value, slice | range):
        return struct(type(value), [const(value.start), const(value.stop), const(value.step)])
    return Value(Const(value))


def whole(reg: Reg) -> Value:
    """As a Python int."""
    return Value(types.INT, (reg,)) if reg.known is None else const(int(reg.known))


def truth(reg: Reg) -> Value:
    """As a Python bool."""
    return Value(types.BOOL, (reg,)) if reg.known is None else const(bool(reg.known))


def is_known(kind: Type) -> bool:
    if isinstance(kind, Struct):
        return kind.tag in (tuple, slice, range) and all(map(is_known, kind.items))
    return isinstance(kind, Const) and not isinstance(kind.value, types.Marker)


def known(value: Value, what: str = "an argument") -> object:
    """The Python value of something that must be known while compiling."""
    if not is_known(value.type):
        raise Unsupported(f"{what} must be written as a constant")
    if isinstance(value.type, Const):
        return value.type.value
    items = tuple(map(known, value.items))
    return {tuple: lambda *items: items, slice: slice, range: range}[value.tag](*items)  # type: ignore[index, operator]


def number_type(kind: Type) -> Scalar | None:
    kind = types.widened(kind) if isinstance(kind, Const) else kind
    return kind if isinstance(kind, Scalar) else None


def is_number(kind: Type) -> bool:
    """Also true of a union of numbers."""
    return kind != types.NEVER and all(map(number_type, types.options(kind)))


def convert(value: Value, wider: Type) -> Value:
    """The same value, in the slots of a type that it fits."""
    kind = value.type
    if kind == wider or not slots(wider):
        return Value(wider, value.parts if slots(wider) else ())
    if isinstance(kind, Union):
        *others, last = [convert(value.option(option), wider).parts for option in kind.options]
        for number, parts in enumerate(others):
            chosen = value.parts[0].eq(number)
            last = tuple(ir.select(chosen, *pair) for pair in zip(parts, last, strict=True))
        return Value(wider, last)
    if isinstance(wider, Union):
        number = [types.family(option) for option in wider.options].index(types.family(kind))
        option = wider.options[number]
        filled = dict(zip(types.places(wider, option), convert(value, option).parts, strict=True))
        filled[0] = ir.constant("i8", number)
        blank = (ir.constant(memory.llvm_type(slot), 0) for slot in slots(wider))
        return Value(wider, tuple(filled.get(i, part) for i, part in enumerate(blank)))
    if isinstance(wider, Struct):
        return struct(wider.tag, list(map(convert, value.items, wider.items)))
    if isinstance(kind, Const):
        return Value(wider, (ir.constant(slots(wider)[0], kind.value),))  # type: ignore[arg-type]
    return Value(wider, value.parts)


@dataclass
class _Path:
    block: ir.Block
    values: Sequence[Value]
    held: dict[str, str]


@dataclass
class Join:
    """Paths that meet, each with its own values. The `kept` references outlive the meeting."""

    kept: set[str] = field(default_factory=set)
    paths: list[_Path] = field(default_factory=list)

    def arrive(self, values: Sequence[Value]) -> None:
        """Leaves the present block open, to be finished once all the types are known."""
        function = ir.current()
        self.paths.append(_Path(function.block, values, dict(function.held)))

    def finish(self, loop_types: Sequence[Type] | None = None) -> list[Value]:
        """The joined values. At the head of a loop, they hold `loop_types` too."""
        function = ir.current()
        if not self.paths:
            raise Unreachable
        columns = [[value.type for value in path.values] for path in self.paths]
        columns += [] if loop_types is None else [list(loop_types)]
        self.types = [types.join(*column) for column in zip(*columns, strict=True)]
        self._slots = [slot for kind in self.types for slot in slots(kind)]
        rows = []
        for path in self.paths:
            function.block = path.block
            rows.append(self._parts(path.values))
        self._block, parts, self._varying = function.new_block(), list(rows[0]), []
        for i, slot in enumerate(self._slots):
            if loop_types is not None or any(row[i].name != parts[i].name for row in rows):
                parts[i] = function.new_reg(memory.llvm_type(slot))
                self._block.phis.append((parts[i], []))
                self._varying.append(i)
        self.kept |= {part.name for part in parts}
        for path, row in zip(self.paths, rows, strict=True):
            function.block, function.held = path.block, path.held
            self._enter(row)
        function.block = self._block
        memory.hold([parts[i] for i in self._varying], [self._slots[i] for i in self._varying])
        return Value(Struct(tuple, tuple(self.types)), tuple(parts)).items

    def come_back(self, values: Sequence[Value]) -> None:
        """Ends a turn of the loop that this is the head of. The values must fit."""
        self.kept = set()
        self._enter(self._parts(values))

    def _parts(self, values: Sequence[Value]) -> list[Reg]:
        return [part for value in map(convert, values, self.types) for part in value.parts]

    def _enter(self, row: Sequence[Reg]) -> None:
        varying = [row[i] for i in self._varying]
        memory.hand_over(varying, [self._slots[i] for i in self._varying], self.kept)
        for (_, ways), part in zip(self._block.phis, varying, strict=True):
            ways.append(f"[{part.name}, %{ir.current().block.label}]")
        ir.jump(self._block)


def give_up(reason: str) -> None:
    flow.give_up_if(ir.TRUE, reason)


def cases(selector: Reg, arms: Sequence[Callable[[], Value]]) -> Value:
    """The value of the arm that `selector` counts to. One that cannot be compiled gives up."""
    function = ir.current()
    blocks = [function.new_block() for _ in arms]
    labels = (f"{selector.like(n)}, label %{block.label}" for n, block in enumerate(blocks[1:], 1))
    ir.close(f"switch {selector}, label %{blocks[0].label} [{' '.join(labels)}]")
    held, join, refusals = dict(function.held), Join(set(function.held)), []
    for block, arm in zip(blocks, arms, strict=True):
        function.block, function.held = block, dict(held)
        try:
            with function.undone_on(Unsupported, WouldRaise):
                join.arrive([arm().computed()])
        except (Unsupported, WouldRaise) as error:
            refusals += [error] * isinstance(error, Unsupported)
            give_up(str(error))
        except Unreachable:
            pass
    if refusals and not join.paths:
        raise refusals[0]
    return join.finish()[0]


def either(condition: Reg, yes: Callable[[], Value], no: Callable[[], Value]) -> Value:
    if condition.known is not None:
        return yes() if condition.known else no()
    return cases(condition, [no, yes])


def dispatch(
    function: Callable[..., Value],
    values: Sequence[Value],
    whole_if: Callable[[Type], bool] = lambda kind: False,
) -> Value:
    """Calls `function` with no union among its values, other than those to be left whole."""
    for i, value in enumerate(values):
        if isinstance(value.type, Union) and not whole_if(value.type):
            if not value.type.options:
                give_up("it reads from an empty list")
                raise Unreachable
            variants = [
                [*values[:i], value.option(kind), *values[i + 1 :]] for kind in value.type.options
            ]
            arms = [lambda v=v: dispatch(function, v, whole_if) for v in variants]
            return cases(value.parts[0], arms)
    return function(*values)
