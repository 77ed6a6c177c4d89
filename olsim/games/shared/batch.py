"""What the built-in games' batch problems share."""

import copy

import numpy as np

from olsim.core.boundary import vector
from olsim.core.hooks.batch import RulesT
from olsim.core.hooks.recorders import ChoiceRecorder
from olsim.core.rules import Rules


def without_comparator(rules: RulesT) -> RulesT:
    """A copy of the rules whose matches keep no rounds for a comparator."""
    rules = copy.copy(rules)
    assert isinstance(rules, Rules)
    vars(rules)["comparator_"] = "none"
    rules.outline()
    return rules


def uniform(width: int) -> np.ndarray:
    """The decision that an i.i.d. adversary is shown when there is no learner."""
    decision = np.full(width, 1 / width)
    decision.flags.writeable = False
    return decision


class WeightsRecorder(ChoiceRecorder):
    """Records a learner of the experts game. Its score is its loss."""

    sees_examples = True

    def predict(self) -> np.ndarray:
        weights = vector(self.learner.predict(), "predict")
        self.record(weights)
        return weights

    def update(self, losses: np.ndarray) -> bool | None:  # type: ignore[override]
        self.close_round(float(self.iterates[self.place] @ losses), 0.0)
        return self.learner.update(losses)

    def next_iterate(self) -> np.ndarray | None:
        self.predict()
        weights = self.iterates[self.place]
        return weights if weights.min() >= 0 else None
