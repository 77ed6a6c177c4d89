"""Conditions, loops and giving up, in LLVM's language."""

import contextlib
from collections.abc import Iterator

from olsim.compiler.codegen.ir import (
    TRUE,
    Reg,
    branch,
    constant,
    current,
    emit,
    intrinsic,
    jump,
    stack_space,
    whole,
)


class Variable:
    """A register that may be assigned again."""

    def __init__(self, value: Reg) -> None:
        self.type, self._address = value.type, stack_space(value.type)
        self.set(value)

    def get(self) -> Reg:
        return emit(self.type, f"load {self.type}, {self._address}")

    def set(self, value: Reg) -> None:
        emit("void", f"store {value}, {self._address}")


@contextlib.contextmanager
def when(condition: Reg, *, rarely: bool = False) -> Iterator[None]:
    function = current()
    inside, after = function.new_block(), function.new_block()
    branch(condition, inside, after, rarely=rarely)
    function.block = inside
    yield
    if not function.block.closed:
        jump(after)
    function.block = after


@contextlib.contextmanager
def loop(stop: Reg, start: Reg | int = 0, step: int = 1, *, unrolled: bool = True) -> Iterator[Reg]:
    function = current()
    counter = Variable(whole(start))
    test, inside, after = (function.new_block() for _ in range(3))
    jump(test)
    function.block = test
    index = counter.get()
    branch(index < stop, inside, after)
    function.block = inside
    yield index
    counter.set(index.op("add nsw", step))
    jump(test, "" if unrolled else function.module.not_unrolled())
    function.block = after


def fail(status: Reg, condition: Reg = TRUE) -> None:
    function = current()
    function.failure.phis[0][1].append(f"[{status.name}, %{function.block.label}]")
    after = function.new_block()
    branch(condition, function.failure, after, rarely=True)
    function.block = after


def give_up_if(condition: Reg, reason: str) -> None:
    """Hands the round to Python. `reason` is shown if that keeps happening."""
    if condition.lanes > 1:
        condition = intrinsic("vector.reduce.or", condition, result="i1")
    if condition.known != 0:
        function = current()
        number = function.module.reasons.setdefault(reason, len(function.module.reasons))
        fail(constant("i32", number + (function.place << 16)), condition)
