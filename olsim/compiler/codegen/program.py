"""What is known about the whole loop while one pass over its code is written."""

from collections.abc import Hashable
from dataclasses import dataclass

from olsim.compiler.analysis.sources import Sources
from olsim.compiler.analysis.types import Shape, Type
from olsim.compiler.codegen import ir
from olsim.compiler.refusals import Blocker


@dataclass(frozen=True)
class Instance:
    """A function as it was written for one list of types."""

    name: str
    result: Type
    can_fail: bool
    allocates: bool


class Program(ir.Module):
    """A pass that widens a field sets `again`, since code that it wrote before is then wrong."""

    def __init__(self, sources: Sources, shapes: dict[str, Shape]) -> None:
        super().__init__()
        self.sources, self.shapes, self.again = sources, shapes, False
        self.instances: dict[Hashable, Instance] = {}
        self.blockers: dict[str, Blocker] = {}  # the first line for each reason
        # The calls that lead to the present one. It names the objects that are made there.
        self.chain: list[str] = []
        self.allocations = 0

    def site(self) -> str:
        self.allocations += 1
        return " > ".join(self.chain)


def program() -> Program:
    module = ir.current().module
    assert isinstance(module, Program)
    return module
