"""The experts game: weights against a loss for each expert."""

import dataclasses
from typing import Annotated, Any, ClassVar

import numpy as np
import pydantic

from olsim.core.adversaries import Adversary, Supply
from olsim.core.boundary import apart, vector, weigh
from olsim.core.games import ExpertsGame
from olsim.core.learners import Learner
from olsim.core.matches import ExpertsMatch
from olsim.errors import InputError
from olsim.games.ahead import next_weights
from olsim.games.comparison import NO_COMPARATOR, Comparison, best_sequence
from olsim.games.fouls import bad_losses, checked_total
from olsim.games.ranges import experts_range
from olsim.games.reductions import ConvexAsExperts
from olsim.games.referee import Benchmark, Referee, Settlement, Sitting
from olsim.games.rules import MOST_WIDTH, Maker, Rules, agreed_width
from olsim.games.sleeping import Awake, renamed
from olsim.games.standings import Standings


class ExpertsRules(Rules):
    """The learner states weights; the adversary gives each expert a loss within `range`.

    `experts` is by default the adversary's number. The `comparator` is the best expert.
    """

    kind = "experts"
    also_takes: ClassVar[tuple[str, ...]] = ("convex",)

    experts: Annotated[int, pydantic.Field(gt=0, le=MOST_WIDTH)] | None = None
    range: tuple[float, float] = (0.0, 1.0)
    comparator: str | dict[str, Any] = "best-fixed"

    def outline(self) -> ExpertsGame:
        low, high = self.range
        if not 0 < high - low < 1e150:
            message = "'range' should be [low, high], with low below high by less than 1e150."
            raise InputError(message, key=("game", "range"))
        self._comparison = Comparison.read(self.comparator)
        return ExpertsGame(rounds=0, experts=self.experts or 0, range=self.range)

    def game(self, rounds: int, supply: Supply, adversary: Adversary) -> ExpertsGame:
        experts = agreed_width("experts", self.experts, supply, adversary)
        self._comparison.check(rounds, experts, lambda p: p.min() >= 0 and abs(p.sum() - 1) < 1e-9)
        return ExpertsGame(rounds=rounds, experts=experts, range=self.range)

    def adapt(self, learner: Learner, make: Maker, *, gradient: bool = True) -> Learner:
        return ConvexAsExperts(
            learner=learner, loss=make("loss", "linear"), domain=make("domain", "simplex")
        )

    def referee(self, sitting: Sitting) -> Referee:
        referee = SleepingExperts if sitting.supply.sleeping else ExpertsReferee
        return referee(sitting, self._comparison)

    def describe(self, game: ExpertsGame) -> dict[str, Any]:
        return {"kind": self.kind, "experts": game.experts, "range": list(game.range)}


class ExpertsReferee(Referee):
    def __init__(self, sitting: Sitting, comparison: Comparison) -> None:
        game = sitting.game
        super().__init__(sitting, game.experts)
        self.comparison = comparison
        self.experts, (self.low, self.high) = game.experts, game.range
        self.standings = Standings(game.experts, len(self.marks))
        self.noted_weights = np.zeros((self.decision_rows, game.experts))
        self.noted_losses = np.zeros((self.decision_rows, game.experts))
        self.all_losses = np.zeros((game.rounds if comparison.switches else 0, game.experts))
        means = sitting.supply.means
        self.excess = np.zeros(0) if means is None else np.asarray(means, float) - np.min(means)
        self.recent_excess = 0.0
        self.excess_steps = np.zeros(len(self.marks))

    def play_round(self, t: int, noted: bool) -> None:
        weights = vector(self.learner.predict(), "predict")
        total = checked_total(weights, self.experts)
        losses = apart(vector(self.adversary.respond(t, weights), "respond"), weights)
        self.charge(t, noted, weights, total, losses)

    def charge(
        self, t: int, noted: bool, weights: np.ndarray, total: float, losses: np.ndarray
    ) -> None:
        if len(losses) != self.experts:
            raise bad_losses(losses, self.experts, self.low, self.high)
        paid = weigh(weights, losses, self.low, self.high, self.standings.recent)
        if paid != paid:
            raise bad_losses(losses, self.experts, self.low, self.high)
        self.recent_loss += paid / total
        if len(self.excess):
            self.recent_excess += (weights @ self.excess) / total
        if len(self.all_losses):
            self.all_losses[t - 1][:] = losses
        if noted:
            self.noted_weights[self.recorded][:] = weights
            self.noted_losses[self.recorded][:] = losses
        self.count_update(self.learner.update(losses))

    def close_stretch(self, row: int) -> None:
        self.standings.close_stretch(row)
        self.excess_steps[row] = self.recent_excess
        self.recent_excess = 0.0

    def tallies(self) -> dict[str, Any]:
        return super().tallies() | {"totals": self.standings.totals.copy()}

    def settle(self) -> Settlement:
        comparison, standings = self.comparison, self.standings
        comparator = fixed = standings.leader("best expert")
        if comparison.switches:
            comparator = best_sequence(self.all_losses, comparison.switches, self.marks)
        elif comparison.point is not None:
            point = np.array(comparison.point)
            comparator = Benchmark(name="the named point", totals=standings.totals_of(point))
        elif comparison.kind == "none":
            comparator = NO_COMPARATOR
        curves = self.curves()
        if len(self.excess):
            curves["pseudo_regret"] = self.excess_steps.cumsum()
        facts = ExpertsMatch(
            game=self.sitting.game,
            comparator_loss=fixed.loss,
            adaptive=self.adaptive,
            switches=comparison.switches,
            **self.tallies(),
        )
        decisions = {"weights": self.noted_weights, "losses": self.noted_losses}
        return Settlement(
            facts=facts,
            comparator=comparator,
            fixed=fixed,
            totals_of=standings.totals_of,
            curves=curves,
            loss_range=experts_range(self.sitting.game),
            decisions=decisions if self.keeps_decisions else {},
            details=next_weights(self.sitting, self.experts),
        )


class SleepingExperts(ExpertsReferee):
    """A loss of NaN is an expert who sits the round out."""

    def __init__(self, sitting: Sitting, comparison: Comparison) -> None:
        super().__init__(sitting, comparison)
        self.awake = Awake(self.experts)

    def play_round(self, t: int, noted: bool) -> None:
        weights = vector(self.learner.predict(), "predict")
        checked_total(weights, self.experts)
        given = vector(self.adversary.respond(t, weights), "respond")
        losses = self.awake.fill(weights, given, "respond")
        self.charge(t, noted, self.awake.weights, 1.0, losses)

    def settle(self) -> Settlement:
        settlement = super().settle()
        return dataclasses.replace(settlement, comparator=renamed(settlement.comparator))
