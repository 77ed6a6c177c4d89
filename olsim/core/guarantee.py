"""A player's theorem, as a claim about one match."""

from collections.abc import Callable, Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

Bound = float | Callable[[np.ndarray], Any]
QUANTITIES = ("regret", "mistakes", "updates", "loss")


@dataclass(frozen=True)
class Guarantee:
    """A bound on `regret`, `mistakes`, `updates` or `loss`: upper, or from an adversary lower.

    A number bounds the last round, or every round with `every_round`. A function of the rounds t
    (an array) bounds every round. `against` names the point, expert or hypothesis that the regret
    is measured from, in place of the best fixed one; `switches` measures it from the best sequence
    of experts with so many switches. A bound `in_expectation` is judged by the mean over the
    repeats. `not_applicable` names the precondition that failed, in place of a bound.
    """

    id: str
    _: KW_ONLY
    regret: Bound | None = None
    mistakes: Bound | None = None
    updates: Bound | None = None
    loss: Bound | None = None
    against: Any = None
    switches: int = 0
    every_round: bool = False
    in_expectation: bool = False
    not_applicable: str | None = None

    def __post_init__(self) -> None:
        stated = sum(getattr(self, quantity) is not None for quantity in QUANTITIES)
        if stated > 1 or (stated == 0 and not self.not_applicable):
            raise TypeError(
                f"Guarantee '{self.id}' needs exactly one of regret=, mistakes=, updates= and "
                "loss=, or not_applicable='the reason'"
            )
        if self.against is not None and self.regret is None and not self.not_applicable:
            raise TypeError(f"Guarantee '{self.id}': against= goes with regret=")

    def __iter__(self) -> Iterator["Guarantee"]:
        """So that `guarantees` may return a single one, in place of yielding it."""
        yield self

    @property
    def quantity(self) -> str | None:
        return next((name for name in QUANTITIES if getattr(self, name) is not None), None)
