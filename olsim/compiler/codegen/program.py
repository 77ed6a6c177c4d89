"""What is known about the whole loop while its code is written, pass after pass."""

import contextlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass

from olsim.compiler.analysis.sources import Sources
from olsim.compiler.analysis.types import Shape, Type
from olsim.compiler.codegen import ir
from olsim.compiler.refusals import Blocker
from olsim.compiler.runtime.callbacks import Callback

Results = dict[str, tuple[Type, ...]]
EACH_PASS = ""  # among the shapes of a function that notes a blocker or a callback


@dataclass(frozen=True)
class Instance:
    """A function as it was written for one list of types, and for some `shapes` as they were."""

    name: str
    result: Type
    can_fail: bool
    allocates: bool
    shapes: set[str]


class Program(ir.Module):
    """A pass that widens a field adds its shape to the `changed`, whose code must be written again.

    A program that `surveys` only notes the `blockers`. Any other calls back into Python there if it
    can, and else gives up. `results` has the types that each such call has given, and `MISFIT`
    if arrays must broadcast along a last axis that is not known to have length 1.
    """

    def __init__(
        self, sources: Sources, shapes: dict[str, Shape], results: Results, *, surveys: bool
    ) -> None:
        super().__init__()
        self.results, self.surveys, self.callbacks = results, surveys, list[Callback]()
        self.sources, self.shapes = sources, shapes
        self.changed, self.read = set[str](), set[str]()
        self.instances: dict[Hashable, Instance] = {}
        self.blockers: dict[Blocker, None] = {}
        self.ends_a_round = False
        # The calls that lead to the present one. It names the objects that are made there.
        self.chain: list[str] = []
        self.allocations = 0

    def start_pass(self) -> None:
        """Forgets the code that depends on a changed shape."""
        stale = self.changed | {EACH_PASS}
        self.instances = {key: one for key, one in self.instances.items() if not one.shapes & stale}
        for key in self.changed:
            self.definitions.pop(self.drop_of(key), None)
        self.changed, self.blockers, self.callbacks, self.ends_a_round = set(), {}, [], False

    def shape(self, key: str) -> Shape:
        self.read.add(key)
        return self.shapes[key]

    def drop_of(self, key: str) -> str:
        """The name of the routine that releases what such an object holds."""
        return f"drop{list(self.shapes).index(key)}"

    @contextlib.contextmanager
    def noting_shapes(self) -> Iterator[set[str]]:
        outer, self.read = self.read, set()
        try:
            yield self.read
        finally:
            outer |= self.read
            self.read = outer

    def site(self) -> str:
        self.allocations += 1
        return " > ".join(self.chain)

    @contextlib.contextmanager
    def within(self, step: str) -> Iterator[None]:
        self.chain.append(step)
        try:
            yield
        finally:
            self.chain.pop()


def program() -> Program:
    module = ir.current().module
    assert isinstance(module, Program)
    return module
