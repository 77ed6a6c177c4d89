"""The classification game in `olsim check` and `olsim new`."""

from pathlib import Path

import numpy as np

from olsim.core.hooks.checks import CheckCases, ScriptedLearner, Templates
from olsim.games.classification.roles import ClassificationGame


class ScriptedProbabilities(ScriptedLearner[ClassificationGame]):
    plays = "classification"

    def decisions(self, game: ClassificationGame) -> np.ndarray:
        return np.full(1, 0.5) if self.pattern == "ties" else self.shares(game, 1)[:, 0]


CASES = CheckCases[ClassificationGame](
    settings=[
        {"class": {"kind": "thresholds", "points": 12}},
        {"class": {"kind": "all-functions", "points": 3}},
        {"class": {"kind": "singletons", "points": 5}},
    ],
    extremes=[{"class": {"kind": kind, "points": 1}} for kind in ("constants", "singletons")],
    learners=ScriptedProbabilities.named(),
    predict_may_draw=False,
)
TEMPLATES = Templates(
    learner=Path(__file__).with_name("new_learner.txt"),
    adversary=Path(__file__).with_name("new_adversary.txt"),
    settings='class = { kind = "thresholds", points = 63 }',
    players={"learner": "weighted-majority", "adversary": "tree"},
)
