"""The loop over rounds. The same source runs compiled and as Python."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from olsim.core.adversaries import Supply
from olsim.core.boundary import verdict
from olsim.core.matches import Match
from olsim.games.gauges import Gauges, NoGauges
from olsim.games.ranges import LossRange

WIDEST_DECISION = 256


@dataclass(frozen=True)
class Sitting:
    """The started players of one match. `marks` are the rounds at which curves are recorded.

    Decisions are recorded at the same rounds, if they are at most `widest_decision` numbers wide.
    """

    game: Any
    learner: Any
    adversary: Any
    supply: Supply
    marks: np.ndarray
    widest_decision: float
    coins: Callable[[], np.random.Generator]


@dataclass
class Prefixes:
    """At each mark, how much less the best comparator so far has lost than the final one."""

    least_gain: np.ndarray
    most_gain: np.ndarray

    def narrow(self, wanted: np.ndarray) -> bool:
        """Work on these marks, given by their places. False if no more can be done."""
        return False


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """A comparator: its total loss at each mark, or None with a `note` that says why not.

    The best loss lies within `gap` below the last total. Each total belongs to the best comparator
    for the rounds so far, unless there are `prefixes`: then all belong to the final one.
    """

    name: str
    totals: np.ndarray | None
    gap: float = 0.0
    point: np.ndarray | None = None
    prefixes: Prefixes | None = None
    switches: int = 0
    note: str = ""

    @property
    def loss(self) -> float | None:
        return None if self.totals is None else float(self.totals[-1])


@dataclass(frozen=True, kw_only=True)
class Settlement:
    """A finished match. `fixed` is `comparator` too, unless that may switch between experts.

    `totals_of` gives a named expert's or point's total loss at each mark, if that is known.
    """

    facts: Match
    comparator: Benchmark
    fixed: Benchmark
    totals_of: Callable[[Any], np.ndarray | None]
    curves: dict[str, np.ndarray]
    loss_range: LossRange = field(default_factory=LossRange)
    decisions: dict[str, Any] = field(default_factory=dict)
    measures: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)


class Referee:
    """Plays rounds, checks each move, and keeps the score.

    Sums restart at each mark, which keeps their rounding error small in a long match.
    """

    counts_mistakes: ClassVar[bool] = False
    compiles: ClassVar[bool] = True

    def __init__(self, sitting: Sitting, decision_width: int) -> None:
        self.sitting = sitting
        self.learner, self.adversary = sitting.learner, sitting.adversary
        self.marks = sitting.marks
        self.round = self.recorded = self.mistakes = self.updates = 0
        self.stops_at_mistakes = self.counts_updates = False
        self.recent_loss = 0.0
        self.loss_steps = np.zeros(len(self.marks))
        self.counts = np.zeros((2, len(self.marks)), np.int64)
        self.keeps_decisions = decision_width <= sitting.widest_decision
        self.decision_rows = len(self.marks) if self.keeps_decisions else 0
        names = sitting.supply.gauges
        self.gauges = Gauges(self.adversary, names, len(self.marks)) if names else NoGauges()

    def play(self, first: int, last: int) -> int:
        """Play these rounds, or fewer if it stops at a mistake. Returns the last one played."""
        mistakes, mark = self.mistakes, self.marks[self.recorded]
        t = first
        while True:
            self.round = t
            self.play_round(t, t == mark and self.keeps_decisions)
            if t == mark:
                self._record()
                mark = self.marks[min(self.recorded, len(self.marks) - 1)]
            if t >= last or (self.stops_at_mistakes and self.mistakes > mistakes):
                return t
            t += 1

    def play_round(self, t: int, noted: bool) -> None:
        """One round. If it is `noted`, its decision goes into row `self.recorded`."""
        raise NotImplementedError

    def close_stretch(self, row: int) -> None:
        """Record what the game adds to the curves at a mark."""

    def count_update(self, answer: Any) -> None:
        changed = verdict(answer)
        if changed >= 0:
            self.counts_updates = True
            self.updates += changed

    def _record(self) -> None:
        row = self.recorded
        self.loss_steps[row] = self.recent_loss
        self.recent_loss = 0.0
        self.counts[0, row] = self.mistakes
        self.counts[1, row] = self.updates
        self.close_stretch(row)
        self.gauges.take_reading(row, self.round)
        self.recorded = row + 1

    def tallies(self) -> dict[str, Any]:
        """The facts of a match that add up over its rounds, as they stand at a mark."""
        return {
            "rounds": self.round,
            "loss": float(self.loss_steps.cumsum()[-1]),
            "mistakes": self.mistakes if self.counts_mistakes else None,
            "updates": self.updates if self.counts_updates else None,
        }

    def curves(self) -> dict[str, np.ndarray]:
        curves = {"loss": self.loss_steps.cumsum()}
        if not math.isfinite(curves["loss"][-1]):
            raise OverflowError("the total loss is too large for a float")
        if self.counts_mistakes:
            curves["mistakes"] = self.counts[0]
        if self.counts_updates:
            curves["updates"] = self.counts[1]
        return curves

    @property
    def adaptive(self) -> bool:
        # A sleeper's stand-in depends on the learner's weights, whatever the adversary does.
        return bool(self.adversary.behaviour == "adaptive" or self.sitting.supply.sleeping)

    def settle(self) -> Settlement:
        """Find the comparator, once every round is played."""
        raise NotImplementedError
