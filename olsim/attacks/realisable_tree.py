"""The most that a learner of labels can lose on a realisable sequence.

A position is the surviving hypotheses together with the learner's whole state. Every position
within reach is visited once, trying every point with every label that some survivor gives: no
theorem about the learner is trusted. The worst path through them is then found backwards.
"""

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from olsim.attacks.problem import MatchFails
from olsim.attacks.simulator import LearnerSimulator
from olsim.core.hooks.moves import LabelledPoints
from olsim.engine.state.walker import Node

Move = tuple[int, int]
_EDGES_PER_STEP = 200
_STEPS_PER_POSITION = 3  # so that the work limit caps the memory too


@dataclass(frozen=True)
class Path:
    """A sequence and its loss. `for_ever` says that no longer sequence would be worse."""

    moves: list[Move]
    loss: float
    for_ever: bool = False


class _Graph(NamedTuple):
    """The edges of position i begin at `starts[i]`. It is `closed` if no position lacks them."""

    starts: np.ndarray
    targets: np.ndarray
    moves: np.ndarray
    losses: np.ndarray
    closed: bool


class RealisableTree:
    """The game tree of the sequences that some hypothesis labels."""

    def __init__(self, moves: LabelledPoints, rounds: int) -> None:
        self.table, self.rounds = moves.table, rounds
        self.everyone = (1 << len(self.table)) - 1
        # Each move, and as bits the hypotheses that allow it.
        self.moves = [
            (x, y, int.from_bytes(np.packbits(column == y, bitorder="little").data, "little"))
            for x, column in enumerate(self.table.T)
            for y in range(moves.labels)
        ]

    def padded(self, moves: np.ndarray | Sequence[Sequence[float]]) -> np.ndarray:
        """These moves, and then the points in turn as the first survivor labels them."""
        fits = np.ones(len(self.table), bool)
        for x, y in set(map(tuple, moves)):
            fits &= self.table[:, int(x)] == y
        points = np.arange(self.rounds) % self.table.shape[1]
        rows = np.column_stack([points, self.table[fits.argmax(), points]]).astype(float)
        rows[: len(moves)] = np.reshape(moves, (-1, 2))
        return rows

    def greedy(self, simulator: LearnerSimulator) -> Path:
        """Always the costliest move that keeps most survivors, for at most a tenth of the work."""
        state, survivors, total = simulator.start, self.everyone, 0.0
        played: list[Move] = []
        while len(played) < self.rounds and simulator.work < simulator.work_limit // 10:
            options = []
            for x, y, allowed in self.moves:
                if left := survivors & allowed:
                    loss, after = _step(simulator, state, len(played) + 1, x, y, lambda: played)
                    if loss or left != survivors:
                        options.append((loss, left.bit_count(), x, y, left, after))
            if not options:
                break
            loss, _, x, y, survivors, state = max(options, key=lambda option: option[:2])
            played.append((x, y))
            total += loss
        simulator.check()
        return Path(played, total)

    def worst(self, simulator: LearnerSimulator) -> Path:
        if not self._may_fit(simulator.work_limit - simulator.work):
            raise simulator.too_large()
        starts, targets, played, losses, closed = self._graph(simulator)
        simulator.check()
        # values[r] is the most that each position can lose in r more rounds.
        values, settled = [np.zeros(targets.max() + 1)], False
        while len(values) <= self.rounds and not settled:
            simulator.work += 1 + len(targets) // _EDGES_PER_STEP
            if simulator.work > simulator.work_limit:
                raise simulator.too_large()
            more = np.zeros(len(values[0]))
            more[: len(starts) - 1] = np.maximum.reduceat(losses + values[-1][targets], starts[:-1])
            settled = np.array_equal(more, values[-1])
            values.append(more)
        most, position, moves = values[-1][0], 0, []
        needed = next(r for r, value in enumerate(values) if value[0] == most)
        for left in reversed(range(needed)):
            edges = slice(starts[position], starts[position + 1])
            edge = edges.start + np.argmax(losses[edges] + values[left][targets[edges]])
            moves.append(self.moves[played[edge]][:2])
            position = targets[edge]
        return Path(moves, float(most), for_ever=closed and settled)

    def _may_fit(self, work: int) -> bool:
        """Whether the sets of survivors alone, which are quickly counted, fit within the work."""
        seen, level = {self.everyone}, {self.everyone}
        for _ in range(self.rounds):
            reached = set()
            for survivors in level:
                options = [left for _, _, allowed in self.moves if (left := survivors & allowed)]
                work -= _STEPS_PER_POSITION + len(options) * (1 + len(self.table) // 8192)
                if work < 0:
                    return False
                reached.update(options)
            if not (level := reached - seen):
                break
            seen |= level
        return True

    def _graph(self, simulator: LearnerSimulator) -> _Graph:
        positions = [(self.everyone, simulator.start, 0)]
        numbers, parents = {positions[0]: 0}, [(0, (0, 0))]
        starts, targets, played, losses = array("q", [0]), array("q"), array("q"), array("d")

        def route() -> list[Move]:
            moves, position = [], len(starts) - 1
            while position:
                position, move = parents[position]
                moves.append(move)
            return moves[::-1]

        for t in range(1, self.rounds + 1):
            level = range(len(starts) - 1, len(positions))
            if not level:
                break
            for position in level:
                survivors, state, _ = positions[position]
                for move, (x, y, allowed) in enumerate(self.moves):
                    if left := survivors & allowed:
                        loss, after = _step(simulator, state, t, x, y, route)
                        # While a pause lies ahead, the round is part of the position.
                        reached = left, after, min(t, simulator.last_pause)
                        target = numbers.setdefault(reached, len(positions))
                        if target == len(positions):
                            positions.append(reached)
                            parents.append((position, (x, y)))
                            simulator.work += _STEPS_PER_POSITION
                        targets.append(target)
                        played.append(move)
                        losses.append(loss)
                starts.append(len(targets))
        closed = len(starts) > len(positions)
        return _Graph(
            np.array(starts), np.array(targets), np.array(played), np.array(losses), closed
        )


def _step(
    simulator: LearnerSimulator,
    state: Node,
    t: int,
    x: int,
    y: int,
    route: Callable[[], list[Move]],
) -> tuple[float, Node]:
    try:
        return simulator.step(state, t, x, y)
    except MatchFails as failure:
        failure.rows = [*route(), (x, y)]
        raise
