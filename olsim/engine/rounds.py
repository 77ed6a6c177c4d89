"""The loop over rounds. The same source runs compiled and as Python."""

import math

import numpy as np

from olsim.core.boundary import number, vector
from olsim.core.players import Player
from olsim.core.rules import Rules, Sums
from olsim.core.totals import Position, Total, Trace
from olsim.core.validation import InvalidMove, shown
from olsim.errors import MatchError


class NoGauges:
    """Stands for the gauges of a player that has none."""

    def take_reading(self, row: int, t: int) -> None:
        pass

    def curves(self) -> dict[str, np.ndarray]:
        return {}


class Gauges(NoGauges):
    """A player's own curves, such as a duality gap, read at each recorded round."""

    def __init__(self, player: Player, names: tuple[str, ...], rows: int) -> None:
        self.player, self.names = player, names
        self.readings = np.zeros((rows, len(names)))

    def take_reading(self, row: int, t: int) -> None:
        values = vector(self.player.read_gauges(t), "read_gauges")
        if len(values) != self.readings.shape[1]:
            raise self.bad_count(values)
        self.readings[row][:] = values

    def bad_count(self, values: np.ndarray) -> InvalidMove:
        return InvalidMove("read_gauges", f"{len(values)} numbers for {len(self.names)} gauges")

    def curves(self) -> dict[str, np.ndarray]:
        return dict(zip(self.names, self.readings.T, strict=True))


class RoundLoop:
    """Plays the rounds of a started game, and flushes its totals at each recorded round."""

    def __init__(self, rules: Rules) -> None:
        context = rules.context
        self.rules, self.learner, self.adversary = rules, context.learner, context.adversary
        self.recorded_rounds, self.position = context.recorded_rounds, Position()
        rows = len(self.recorded_rounds)
        self.round, self.mistakes, self.stops_at_mistakes = 0, 0.0, False
        self.recent_loss, self.loss_steps = 0.0, np.zeros(rows)
        self.update_counts = np.zeros(rows, np.int64)  # -1 until the learner reports one

        totals = list({id(v): v for v in vars(rules).values() if isinstance(v, Total)}.values())
        for total in totals:
            total._allocate(rows)
        self.sums = tuple(total for total in totals if not total._wide)
        self.vector_sums = tuple(total for total in totals if total._wide)
        counter = getattr(rules, "mistakes", None)
        self.mistake_total = counter if isinstance(counter, Total) else Total()

        traces = [value for value in vars(rules).values() if isinstance(value, Trace)]
        widest = max((trace._width for trace in traces), default=1)
        self.keeps_decisions = widest <= context.widest_decision
        for trace in traces:  # Even an empty one shares the position, so one loop serves both.
            trace._allocate(rows if self.keeps_decisions else 0, self.position)

        self.learner_gauges = _gauges(self.learner, self.learner.gauges, rows)
        self.adversary_gauges = _gauges(self.adversary, context.supply.gauges, rows)

    def play(self, first: int, last: int) -> int:
        """Play these rounds, or fewer if it stops at a mistake. Returns the last one played."""
        rules, due = self.rules, int(self.recorded_rounds[self.position.row])
        t = first
        while True:
            self.round = t
            rules.recording = t == due and self.keeps_decisions
            decision = rules.decide(t, self.learner, self.adversary)
            loss = number(rules.reveal(t, self.learner, self.adversary, decision), "reveal")
            if not abs(loss) < math.inf:
                raise InvalidMove("reveal", f"the loss {shown(loss)}")
            self.recent_loss += loss
            if t == due:
                self._flush()
                row = min(self.position.row, len(self.recorded_rounds) - 1)
                due = int(self.recorded_rounds[row])
            if (self.stops_at_mistakes and self._erred()) or t >= last:
                return t
            t += 1

    def _erred(self) -> bool:
        before = self.mistakes
        self.mistakes = self.mistake_total._number + self.mistake_total._recent_number
        return self.mistakes > before

    def _flush(self) -> None:
        row = self.position.row
        self.loss_steps[row] = self.recent_loss
        self.recent_loss = 0.0
        self.update_counts[row] = self.rules._updates if self.rules._counts_updates else -1
        self.rules.flush(row)
        for total in self.sums:
            total._flush_number(row)
        for total in self.vector_sums:
            total._flush_vector(row)
        self.learner_gauges.take_reading(row, self.round)
        self.adversary_gauges.take_reading(row, self.round)
        self.position.row = row + 1

    def running_totals(self) -> Sums:
        """The facts of a match that add up over its rounds, as they stand at a recorded round."""
        counted = isinstance(getattr(self.rules, "mistakes", None), Total)
        return {
            "rounds": self.round,
            "loss": float(self.loss_steps.cumsum()[-1]),
            "mistakes": round(self.mistake_total._number) if counted else None,
            "updates": self.rules._updates if self.rules._counts_updates else None,
            **self.rules.running_totals(),
        }

    def curves(self) -> dict[str, np.ndarray]:
        """The loss, and the mistakes and updates if they are counted, at each recorded round."""
        curves = {"loss": self.loss_steps.cumsum()}
        if not math.isfinite(curves["loss"][-1]):
            raise OverflowError("the total loss is too large for a float")
        if len(self.mistake_total._curve):
            curves["mistakes"] = self.mistake_total._curve.astype(np.int64)
            if (curves["mistakes"] != self.mistake_total._curve).any():
                raise MatchError("the game's Total 'mistakes' should add whole numbers")
        if self.rules._counts_updates:
            curves["updates"] = self.update_counts.clip(0)
        return curves

    def own_curves(self) -> dict[str, dict[str, np.ndarray]]:
        """The other curves, by the role that keeps them."""
        totals = {
            name: value._curve
            for name, value in vars(self.rules).items()
            if isinstance(value, Total)
            and not value._wide
            and name != "mistakes"
            and name[0] != "_"
        }
        return {
            "game": totals,
            "adversary": self.adversary_gauges.curves(),
            "learner": self.learner_gauges.curves(),
        }

    def traces(self) -> dict[str, np.ndarray]:
        """The moves of the recorded rounds, unless they were too wide to keep."""
        return {
            name: value._values
            for name, value in vars(self.rules).items()
            if isinstance(value, Trace) and len(value._values)
        }


def _gauges(player: Player, names: tuple[str, ...], rows: int) -> NoGauges:
    named = isinstance(names, tuple | list) and all(isinstance(name, str) for name in names)
    if not named:
        raise MatchError(
            f"the {player.role}'s gauges should be a tuple of names, not {names!r:.40}"
        )
    return Gauges(player, tuple(names), rows) if names else NoGauges()
