"""The experts game in `olsim check` and `olsim new`."""

from pathlib import Path

import numpy as np

from olsim.core.hooks.checks import HUGE, CheckCases, ScriptedLearner, Templates
from olsim.games.experts.roles import ExpertsGame


class ScriptedWeights(ScriptedLearner[ExpertsGame]):
    plays = "experts"

    def decisions(self, game: ExpertsGame) -> np.ndarray:
        weights = self.shares(game, game.experts)
        weights[~weights.any(axis=1)] = 1.0
        return weights / weights.sum(axis=1, keepdims=True)


CASES = CheckCases[ExpertsGame](
    settings=[{"experts": 5}, {"experts": 2}, {"experts": 19, "range": [-1.0, 2.0]}],
    extremes=[{"experts": 1}, {"range": [0.0, HUGE]}, {"range": [-HUGE, HUGE]}],
    sizes=["experts"],
    learners=ScriptedWeights.named(["random", "bits", "ties", "one-sided", "alternating"]),
    predict_may_draw=False,
)
TEMPLATES = Templates(
    learner=Path(__file__).with_name("new_learner.txt"),
    adversary=Path(__file__).with_name("new_adversary.txt"),
    settings="experts = 10",
    players={"learner": "weighted-majority", "adversary": "greedy"},
)
