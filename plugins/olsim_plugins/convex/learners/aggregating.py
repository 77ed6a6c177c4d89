import math
from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import PositiveFloat

import olsim
from olsim_plugins._sharing import Alpha, Share, SharedWeights, Switches
from olsim_plugins.convex.learners._needs import need_loss, need_simplex

_SLACK = 1.0 + 1e-12


class Aggregating(olsim.ConvexLearner):
    """Vovk's aggregating algorithm for the squared loss, whose regret does not grow with T.

    The features are the experts' forecasts, and each expert weighs exp(-eta * its total loss).
    `outcomes` = [a, b] holds the targets; by default it is the adversary's promise, [-Y, Y]. With
    g(y) the mix loss that the outcome y would bring, the `rule` "vovk" forecasts
    (a + b) / 2 + (g(a) - g(b)) / (2 (b - a)), and states the weights moved towards the lowest or
    highest forecast until they give that value. The `rule` "mean" forecasts the weighted mean.
    `eta` is by default 2 / (b - a)^2, or a quarter of that for "mean". `switches`, `alpha` and
    `share` add the sharing of `fixed-share`.

    Guarantee: regret <= ln(d) / eta against the best expert; with sharing, K / eta for the K of
    `fixed-share`. "vovk" needs outcomes in [a, b] and eta <= 2 / (b - a)^2. "mean" needs
    eta <= 1 / (2 E^2), where E is the largest error of an expert.
    """

    kind = "aggregating"
    aliases = ("vovk",)
    source = "Vovk 1990 and 2001; Herbster and Warmuth 1998"

    outcomes: tuple[float, float] | None = None
    rule: Literal["vovk", "mean"] = "vovk"
    eta: PositiveFloat | None = None
    switches: Switches = 0
    alpha: Alpha | None = None
    share: Share = "all"

    def start(self, game: olsim.ConvexGame) -> None:
        need_loss(self.kind, game, "squared")
        need_simplex(self.kind, game)
        reach = game.target_bound or 1.0
        self.low, self.high = self.outcomes or (-reach, reach)
        self.averages, width = self.rule == "mean", self.high - self.low
        needs_outcomes = self.outcomes or not (self.averages and self.eta)
        if needs_outcomes and not 1e-150 < width < 1e150:
            raise olsim.InputError(
                f"'{self.kind}' needs the range of the targets: outcomes = [low, high], with low "
                "below high by between 1e-150 and 1e150.",
                key="outcomes",
            )
        self.rate = self.eta or (0.5 if self.averages else 2.0) / width**2
        self.mix = SharedWeights(game.dimension, game.rounds, self.alpha, self.switches, self.share)
        self.worst_loss, self.strayed = 0.0, False

    def mix_loss(self, x: np.ndarray, y: float) -> float:
        scores = np.log(np.maximum(self.mix.weights, 1e-300)) - self.rate * (x - y) ** 2
        if self.mix.alpha == 0.0:  # Only the totals know a weight too small for a float.
            scores[:] = -self.rate * (self.mix.totals - self.mix.totals.min() + (x - y) ** 2)
        top = scores.max()
        return -(top + math.log(np.exp(scores - top).sum())) / self.rate

    def predict(self, x: np.ndarray) -> np.ndarray:
        w = self.mix.weights.copy()
        if self.averages:
            return w
        tilt = self.mix_loss(x, self.low) - self.mix_loss(x, self.high)
        forecast = (self.low + self.high + tilt / (self.high - self.low)) / 2
        forecast, mean = min(max(forecast, self.low), self.high), w @ x
        end = x.argmax() if forecast > mean else x.argmin()
        if x[end] != mean:
            part = min(max((forecast - mean) / (x[end] - mean), 0.0), 1.0)
            w *= 1.0 - part
            w[end] += part
        return w

    def update(self, x: np.ndarray, y: float, feedback: olsim.Feedback) -> None:
        losses = (x - y) ** 2
        self.worst_loss = max(self.worst_loss, losses.max())
        self.strayed = self.strayed or y < self.low or y > self.high
        self.mix.step(losses, self.rate)

    def guarantees(self, match: olsim.ConvexMatch) -> Iterator[olsim.Guarantee]:
        blind = match.sleeping and not self.averages
        if unmet := "Vovk's rule needs every expert's forecast" if blind else self.unmet():
            yield olsim.Guarantee("aggregating", not_applicable=unmet)
            return
        yield olsim.Guarantee(
            "aggregating",
            regret=lambda t: self.mix.cost(t, match.switches) / self.rate,
            against=None if match.switches else int(self.mix.totals.argmin()),
            switches=match.switches,
        )

    def unmet(self) -> str | None:
        if self.averages:
            too_fast = 2 * self.rate * self.worst_loss > _SLACK
            return "eta is above 1 / (2 E^2), for the largest error E" if too_fast else None
        if self.strayed:
            return f"an outcome is outside [{self.low:g}, {self.high:g}]"
        too_fast = self.rate * (self.high - self.low) ** 2 > 2 * _SLACK
        return "eta is above 2 / (b - a)^2" if too_fast else None
