"""What a learner is told about a finished match, when it states its guarantees."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from olsim.core.games import ClassificationGame, ConvexGame, ExpertsGame


@dataclass(frozen=True, kw_only=True)
class Match:
    """`loss` is the learner's total, and `comparator_loss` the comparator's, if there is one.

    `adaptive` says whether the adversary may react to the learner, and `switches` how often the
    game's comparator may change expert. `parts` are the stretches between the learner's pauses.
    """

    rounds: int
    loss: float
    comparator_loss: float | None
    mistakes: int | None = None
    updates: int | None = None
    adaptive: bool = True
    switches: int = 0
    parts: tuple[Any, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ExpertsMatch(Match):
    """`totals` holds each expert's total loss."""

    game: ExpertsGame
    totals: np.ndarray

    @property
    def experts(self) -> int:
        return self.game.experts

    @property
    def loss_range(self) -> float:
        return self.game.loss_range


@dataclass(frozen=True, kw_only=True)
class ClassificationMatch(Match):
    """`totals` holds each hypothesis's mistakes. `deterministic`: every prediction was 0 or 1.

    For an infinite class, `totals` has an entry for each way to label the points that were played.
    """

    game: ClassificationGame
    totals: np.ndarray
    deterministic: bool

    @property
    def hypotheses(self) -> float:
        return self.game.hypotheses if self.game.finite else math.inf

    @property
    def littlestone(self) -> float:
        return self.game.littlestone

    @property
    def realisable(self) -> bool:
        """Whether some hypothesis gives every label that was played."""
        return bool(self.totals.min() == 0)


@dataclass(frozen=True, kw_only=True)
class ConvexMatch(Match):
    """`comparator` is the best point found in hindsight, if one was.

    `feature_norm` and `gradient_norm` are the largest norms that occurred, and `gradient_squares`
    is the sum of the squared gradient norms. `features` (dense or CSR) and `targets` hold the rows
    played; they are None for a linear loss, and when the rows were not kept. With
    `sleeping` experts, `predict` was not shown quite the row that `update` got.
    """

    game: ConvexGame
    comparator: np.ndarray | None
    feature_norm: float
    gradient_norm: float
    gradient_squares: float
    features: Any = None
    targets: np.ndarray | None = None
    sleeping: bool = False
    _margin: Callable[[], float | None] = field(default=lambda: None, repr=False)

    @functools.cached_property
    def margin(self) -> float | None:
        """The margin min y <u, x> of the best unit separator u found; None if there is none."""
        return self._margin()
