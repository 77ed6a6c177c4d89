import math
from collections.abc import Iterator
from typing import Annotated

import numpy as np
from pydantic import Field, PositiveFloat

import olsim


class AgnosticSOA(olsim.ClassificationLearner):
    """Hedge over copies of `soa`, which turns a mistake bound into a regret bound.

    There is an expert for each set of at most Ldim rounds. It runs SOA, flips the prediction in
    those rounds, and takes its own prediction for the label. Every hypothesis is copied by one of
    these N = sum_{k <= Ldim} binom(T, k) experts. One that contradicts the whole class is dropped
    before it votes. N is counted first, and more than `max_experts` are refused.

    Experts that have predicted alike so far are played as one group, so a round costs about |H|
    steps whatever N is. `eta` is by default sqrt(8 ln(N) / T).

    Guarantee: on any labels, at every round t, regret <= ln(N) / eta + eta t / 8. With the default
    rate that is sqrt(T ln(N) / 2) at the end, at most sqrt(T Ldim (1 + ln T) / 2).
    """

    kind = "agnostic-soa"
    source = "Ben-David, Pal and Shalev-Shwartz 2009; Shalev-Shwartz and Ben-David 2014, 21.10"

    eta: PositiveFloat | None = None
    max_experts: Annotated[float, Field(ge=1, le=1e250)] = 1e6

    def start(self, game: olsim.ClassificationGame) -> None:
        self.columns = np.ascontiguousarray(game.table.T)
        dimension = game.littlestone
        experts = sum(math.comb(game.rounds, k) for k in range(dimension + 1))
        if experts > self.max_experts:
            raise olsim.InputError(
                f"'{self.kind}' needs {experts:,} experts for {game.rounds:,} rounds at "
                f"Littlestone dimension {dimension}, but 'max_experts' is {self.max_experts:,.0f}. "
                "Raise it, play fewer rounds, or use 'weighted-majority' on the class itself.",
                key="max_experts",
            )
        self.log_experts = math.log(experts)
        self.rate = self.eta or math.sqrt(8 * self.log_experts / game.rounds)
        self.left = game.rounds - 1
        self.scratch = game.version_space()
        self.seen = np.zeros(game.points, np.bool_)
        # A group of experts is the version space that they share, and is named by its first row.
        # These arrays have an entry for each row; the next three matter only at a group's name.
        self.group = np.zeros(game.hypotheses, np.int64)
        self.flips_left = np.full(game.hypotheses, dimension, np.int64)
        # At the point `examined`: the first member that disagrees with the name, and SOA's label.
        self.dissenter = np.full(game.hypotheses, -1, np.int64)
        self.advice = np.zeros(game.hypotheses, np.int64)
        self.examined = -1
        self.errors = np.zeros(game.hypotheses)
        self.futures = np.zeros(dimension + 1)

    def examine(self, x: int) -> None:
        """Find the groups that x splits, and what SOA predicts in each."""
        if x == self.examined:
            return
        self.examined = x
        self.dissenter[:] = -1
        if self.seen[x]:
            return
        labels = self.columns[x]
        for h in range(len(labels)):
            name = self.group[h]
            if labels[h] != labels[name] and self.dissenter[name] < 0:
                self.dissenter[name] = h
                self.advice[name] = self.soa_label(name, x)

    def soa_label(self, name: int, x: int) -> int:
        self.scratch.reset()
        for point in range(len(self.seen)):
            if self.seen[point]:
                self.scratch.restrict(point, int(self.columns[point, name]))
        return 1 if self.scratch.littlestone_if(x, 1) >= self.scratch.littlestone_if(x, 0) else 0

    def predict(self, x: int) -> float:
        self.examine(x)
        # futures[k] counts the ways to place at most k flips in the rounds after this one.
        ways, total = 1.0, 0.0
        for k in range(len(self.futures)):
            total += ways
            self.futures[k] = total
            ways *= max(self.left - k, 0) / (k + 1)
        least, for_zero, for_one = self.errors.min(), 0.0, 0.0
        for h in range(len(self.group)):
            name = self.group[h]
            if h == name or h == self.dissenter[name]:
                experts = self.futures[self.flips_after(h, x)]
                weight = experts * math.exp(-self.rate * (self.errors[h] - least))
                if self.columns[x, h]:
                    for_one += weight
                else:
                    for_zero += weight
        return for_one / (for_zero + for_one)

    def flips_after(self, h: int, x: int) -> int:
        """The flips left to the experts that go on copying hypothesis h at x."""
        name = self.group[h]
        flipped = self.dissenter[name] >= 0 and self.columns[x, h] != self.advice[name]
        return self.flips_left[name] - (1 if flipped else 0)

    def update(self, x: int, y: int) -> None:
        self.examine(x)
        if not self.seen[x]:
            # Backwards, so that a group's name changes after its other members have read it.
            for h in range(len(self.group) - 1, -1, -1):
                name = self.group[h]
                self.flips_left[h] = self.flips_after(h, x)
                if self.columns[x, h] != self.columns[x, name]:
                    self.group[h] = self.dissenter[name]
            self.seen[x] = True
            self.examined = -1
        self.errors += np.abs(self.columns[x] - 1.0 * y)
        self.left -= 1

    def guarantees(self, match: olsim.ClassificationMatch) -> Iterator[olsim.Guarantee]:
        entry = self.log_experts / self.rate if self.rate else 0.0
        yield olsim.Guarantee("agnostic-soa", regret=lambda t: entry + self.rate * t / 8)
