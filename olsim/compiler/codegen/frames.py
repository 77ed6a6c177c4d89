"""Writes one function, by running its bytecode on types and registers in place of values.

Names and the stack borrow from the references that the function holds. Each of those is released
as soon as nothing that is still to be read mentions it.
"""

import inspect
import sys
from collections.abc import Callable, Sequence

from olsim.compiler.analysis import types
from olsim.compiler.analysis.bytecode import ENDS, Op
from olsim.compiler.analysis.types import Struct, Type, Unknown, slots
from olsim.compiler.codegen import callbacks, calls, ir, memory, objects, values
from olsim.compiler.codegen.instructions import Instructions, parted, unpacked
from olsim.compiler.codegen.program import EACH_PASS, program
from olsim.compiler.codegen.tags import (
    Display,
    Keywords,
    Source,
    Suspended,
    has_tag,
    is_sequence,
)
from olsim.compiler.codegen.values import Join, Unreachable, Unsupported, Value, WouldRaise
from olsim.compiler.refusals import Blocker

_MOST_TRIES = 30
_ENDS_WITH_POPS = sys.version_info >= (3, 12)
_CONTROL = (*ENDS, "branch", "next", "yield", "generator")


def write_function(
    name: str,
    source: Source,
    start: int,
    names: Sequence[str],
    kinds: Sequence[Type],
    checked: bool,
) -> tuple[Type, bool]:
    """Defines the function in the module, and returns its result's type and whether it can give up.

    It is written anew until each loop starts with types that hold all that come back to it.
    """
    heads: dict[int, list[Type]] = {}
    for _ in range(_MOST_TRIES):
        function = ir.Function(program(), checked=checked)
        with function.writing():
            given = [
                Value(kind, tuple(function.new_reg(memory.llvm_type(s)) for s in slots(kind)))
                for kind in kinds
            ]
            frame = Frame(source, heads, dict(zip(names, given, strict=False)), given[len(names) :])
            result = frame.write(start)
        if not frame.again:
            inputs = [function.heap, *(part for value in given for part in value.parts)]
            hint = "cold noinline" if "cold" in vars(source.home) else ""
            function.define(name, inputs, calls.result_type(result), hint)
            return result, function.can_fail
    raise Unsupported("a value in a loop keeps changing its type")


class Frame(Instructions):
    """The names and the stack of one function. `heads` has the types at the top of each loop."""

    def __init__(
        self,
        source: Source,
        heads: dict[int, list[Type]],
        names: dict[str, Value],
        stack: list[Value],
    ) -> None:
        super().__init__(source, names)
        self.heads, self.stack, self.again = heads, stack, False
        self._waiting: dict[int, Join] = {}
        self._written: dict[int, Join] = {}
        self._loops: set[int] = set()
        self._returns = Join()

    def write(self, start: int) -> Type:
        self.index = start
        self._go(start)
        while self._waiting:
            self.index = min(self._waiting)
            join = self._written[self.index] = self._waiting.pop(self.index)
            self._loops |= {self.index} & self.heads.keys()
            joined, names = join.finish(self.heads.get(self.index)), self._live(self.index)
            self.names, self.stack = dict(zip(names, joined, strict=False)), joined[len(names) :]
            self._write_block()
        if not self._returns.paths:
            ir.current().leave(None, calls.result_type(types.NEVER))
            return types.NEVER
        (result,) = self._returns.finish()
        memory.hand_over(result.parts, slots(result.type), set())
        ir.current().leave(result.parts, calls.result_type(result.type))
        return result.type

    def _live(self, index: int) -> list[str]:
        return sorted(self.body.live[index])

    def _state(self, index: int) -> list[Value]:
        return [*(self.names.get(name, values.UNSET) for name in self._live(index)), *self.stack]

    def _go(self, target: int) -> None:
        state = self._state(target)
        if target not in self._written:
            self._waiting.setdefault(target, Join()).arrive(state)
            return
        head, kinds = self._written[target], [value.type for value in state]
        if target in self._loops and all(map(types.fits, kinds, head.types)):
            head.come_back(state)
        else:
            earlier = self.heads.get(target, head.types)
            self.heads[target] = list(map(types.join, earlier, head.types, kinds))
            self.again = True

    def _write_block(self) -> None:
        function, whole = ir.current(), program()
        self.origins.clear()
        while True:
            op = self.body.ops[self.index]
            if not self.source.is_library:
                function.place = whole.places.setdefault(self._blocker(op, ""), len(whole.places))
            try:
                with whole.within(str(self.index)), function.undone_on(WouldRaise):
                    self._step(op)
            except WouldRaise as error:
                values.give_up(str(error))
                return
            except Unreachable:
                return
            if op.name in _CONTROL:
                return
            self.index += 1
            if self.index in self.body.targets:
                self._settle()
                self._go(self.index)
                return
            if function.held:
                mentioned = self._state(self.index)
                memory.release_all_but({part.name for value in mentioned for part in value.parts})

    def _blocker(self, op: Op, reason: str) -> Blocker:
        return Blocker(self.source.code.co_filename, op.line, self.source.code.co_qualname, reason)

    def _try(self, op: Op, write: Callable[[], Value], given: Sequence[Value] = ()) -> Value:
        """Notes a plugin's line that cannot be compiled. A survey goes on to look for more."""
        try:
            with ir.current().undone_on(Unsupported):
                return write()
        except Unsupported as error:
            if self.source.is_library:
                raise
            program().blockers.setdefault(self._blocker(op, str(error)))
            program().read.add(EACH_PASS)
            if program().surveys:
                return values.UNKNOWN
            if op.name == "call" and given and callbacks.can_call(*(call := parted(op, given))):
                site = f"{self.source.code.co_qualname} {op.line} {self.index}"
                return callbacks.call_back(site, *call)
            raise WouldRaise(str(error)) from None

    def _step(self, op: Op) -> None:
        if make := getattr(self, f"make_{op.name}", None):
            given = self._pop(op.number)
            if op.name not in ("merge", "call_starred"):
                given = [self._settled(v) if has_tag(v.type, Keywords) else v for v in given]
            if not self.is_quiet(op, given):
                self.stack = [value.computed() for value in self.stack]
            self.stack.append(self._try(op, lambda: make(op, *given), given))
        else:
            getattr(self, f"_on_{op.name}")(op)

    def _pop(self, count: int) -> list[Value]:
        split = len(self.stack) - count
        self.stack, popped = self.stack[:split], self.stack[split:]
        return popped

    def _settle(self) -> None:
        self.stack = [self._settled(value) for value in self.stack]

    def _settled(self, value: Value) -> Value:
        return self._try(self.body.ops[self.index], lambda: objects.settled(value))

    # Operations that rearrange the stack and the names.

    def _on_pop(self, op: Op) -> None:
        self.stack.pop().computed()

    def _on_copy(self, op: Op) -> None:
        self.stack[-op.number] = self._settled(self.stack[-op.number])
        self.stack.append(self.stack[-op.number])

    def _on_swap(self, op: Op) -> None:
        self.stack[-1], self.stack[-op.number] = self.stack[-op.number], self.stack[-1]

    def _on_store(self, op: Op) -> None:
        name, value = str(op.detail), self.stack.pop()

        def checked() -> Value:
            # Functions capture values, so one that is still to be called would miss this change.
            for held in self._state(self.index) if name in self.source.code.co_cellvars else ():
                for kind in types.within(held.type):
                    inner = getattr(getattr(kind, "tag", None), "source", None)
                    own = inner and inner.code in self.source.code.co_consts
                    if inner and own and name in inner.code.co_freevars:
                        raise Unsupported(f"it changes '{name}' after an inner function took it")
            return objects.settled(value)

        self.names[name] = self._try(op, checked)

    def _on_unpack_sequence(self, op: Op) -> None:
        value, count = self.stack.pop(), op.number
        if not is_sequence(value.type):
            self._settle()
        items = self._try(
            op, lambda: values.dispatch(lambda v: unpacked(v, op), [value.computed()])
        )
        self.stack += items.items[::-1] if items.tag else [values.UNKNOWN] * count

    def _on_list_append(self, op: Op) -> None:
        self._grow(op, list.append, lambda value: [value])

    def _on_list_extend(self, op: Op) -> None:
        self._grow(op, list.extend, lambda value: value.items if is_sequence(value.type) else None)

    def _grow(self, op: Op, method: object, items: Callable[[Value], list[Value] | None]) -> None:
        value = self.stack.pop().computed()
        target, added = self.stack[-op.number], items(value)
        if isinstance(target.tag, Display) and added is not None:
            self.stack[-op.number] = values.struct(target.tag, target.items + added)
        else:
            self._settle()
            self._try(op, lambda: calls.run(method, self.stack[-op.number], value))

    # Operations that end a block.

    def _on_jump(self, op: Op) -> None:
        self._settle()
        self._go(op.number)

    def _fork(self, condition: ir.Reg, yes: Callable[[], None], no: Callable[[], None]) -> None:
        if condition.known is not None:
            return yes() if condition.known else no()
        function = ir.current()
        blocks, held, stack = (
            [function.new_block(), function.new_block()],
            function.held,
            self.stack,
        )
        ir.branch(condition, *blocks)
        for block, follow in zip(blocks, (yes, no), strict=True):
            function.block, function.held, self.stack = block, dict(held), list(stack)
            follow()

    def _on_branch(self, op: Op) -> None:
        value = self.stack.pop()
        self._settle()
        answer = self._try(op, lambda: calls.run(bool, value))
        condition = ir.Reg("i1", "undef") if isinstance(answer.type, Unknown) else answer.reg
        taken = condition if op.detail else ~condition
        self._fork(taken, lambda: self._go(op.number), lambda: self._go(self.index + 1))

    def _on_next(self, op: Op) -> None:
        assert isinstance(op.detail, int)
        self._settle()
        depth = op.detail
        result = self._try(op, lambda: calls.advance(self.stack[-depth]))
        options = types.options(result.type)
        pair = next((kind for kind in options if isinstance(kind, Struct)), None)

        def more() -> None:
            both = result.option(pair) if pair and len(options) > 1 else result
            item, self.stack[-depth] = both.items if pair else (values.UNKNOWN, values.UNKNOWN)
            self.stack.append(item)
            self._go(self.index + 1)

        def done() -> None:
            # From Python 3.12, the loop's end pops the iterator and one more value.
            self.stack[-depth] = values.NONE
            self.stack = [*self.stack, values.NONE] if _ENDS_WITH_POPS else self.stack[:-1]
            self._go(op.number)

        if isinstance(result.type, Unknown):
            return self._fork(ir.Reg("i1", "undef"), more, done)
        if pair is None or len(options) == 1:
            return more() if pair else done()
        self._fork(result.parts[0].eq(options.index(pair)), more, done)

    def _on_return(self, op: Op) -> None:
        value = self._settled(self.stack.pop())
        self._returns.arrive([values.NONE if self._is_generator else value])

    @property
    def _is_generator(self) -> bool:
        return bool(self.source.code.co_flags & inspect.CO_GENERATOR)

    def _suspended(self) -> Value:
        self._settle()
        tag = Suspended(self.source, self.index + 1, tuple(self._live(self.index + 1)))
        return values.struct(tag, self._state(self.index + 1))

    def _on_generator(self, op: Op) -> None:
        self._returns.arrive([self._suspended()])

    def _on_yield(self, op: Op) -> None:
        item = self._settled(self.stack.pop())
        self._returns.arrive([values.struct(tuple, [item, self._suspended()])])

    def _on_raise(self, op: Op) -> None:
        values.give_up("it raises an error")

    def _on_refuse(self, op: Op) -> None:
        def refuse() -> Value:
            raise Unsupported(op.detail)

        self._returns.arrive([self._try(op, refuse)])
