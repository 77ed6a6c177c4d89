"""The learner of each game. `predict` and `update` are compiled; the rest is plain Python."""

from collections.abc import Iterable
from typing import Any, ClassVar, NamedTuple

import numpy as np

from olsim.core.guarantee import Guarantee
from olsim.core.plugin import Plugin


class Learner(Plugin):
    """If `update` returns True or False, olsim counts the rounds in which it returned True."""

    role: ClassVar[str] = "learner"
    plays: ClassVar[str]

    def guarantees(self, match: Any) -> Iterable[Guarantee]:
        """What the learner's theorems say about a finished match."""
        return ()

    def pauses(self) -> Iterable[int]:
        """The rounds after which `pause` is called. Asked once, after `start`."""
        return ()

    def pause(self, t: int) -> None:
        """Work that cannot be compiled, such as a restart, after round t. Plain Python."""


class ExpertsLearner(Learner):
    """States a weight for each expert, then sees every expert's loss."""

    plays: ClassVar[str] = "experts"

    def predict(self) -> np.ndarray:
        """The weights: none negative, and summing to 1."""
        raise NotImplementedError

    def update(self, losses: np.ndarray) -> bool | None:
        raise NotImplementedError


class ClassificationLearner(Learner):
    """Sees a point, which is a column of the class's table, and then its label, 0 or 1."""

    plays: ClassVar[str] = "classification"

    def predict(self, x: int) -> float:
        """The probability of predicting label 1."""
        raise NotImplementedError

    def update(self, x: int, y: int) -> bool | None:
        raise NotImplementedError


class Feedback(NamedTuple):
    """How a convex learner's point w fared. The gradient at w is `slope * x`."""

    loss: float
    score: float
    slope: float


class ConvexLearner(Learner):
    """Picks a point w of the domain, and pays a convex function of the score `w @ x`.

    With a loss that has no target, such as `linear`, `predict` is shown zeros, and `update` gets
    the adversary's vector as x, and 0 as y. A learner that uses x only as a `SparseRow` allows
    declares `sparse = True`, and then a round on sparse data costs only its non-zeros.
    """

    plays: ClassVar[str] = "convex"
    sparse: ClassVar[bool] = False

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The point w."""
        raise NotImplementedError

    def update(self, x: np.ndarray, y: float, feedback: Feedback) -> bool | None:
        raise NotImplementedError
