"""What a plugin is told about a game when it starts."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn

import numpy as np

from olsim.errors import InputError

if TYPE_CHECKING:
    from olsim.core.domains import Domain
    from olsim.core.losses import Loss
    from olsim.littlestone.version_space import VersionSpace


@dataclass(frozen=True, kw_only=True)
class Game:
    """`rounds` is the horizon. In an adversary's `supply`, a size not yet known is 0."""

    kind: ClassVar[str]
    rounds: int


@dataclass(frozen=True, kw_only=True)
class ExpertsGame(Game):
    """Each of `experts` experts has a loss within `range` in every round."""

    kind: ClassVar[str] = "experts"
    experts: int
    range: tuple[float, float] = (0.0, 1.0)

    @property
    def loss_range(self) -> float:
        """The width of `range`."""
        return self.range[1] - self.range[0]


@dataclass(frozen=True, kw_only=True)
class ClassificationGame(Game):
    """`table[h, x]` is the label, 0 or 1, that hypothesis h gives point x."""

    kind: ClassVar[str] = "classification"
    finite: ClassVar[bool] = True
    table: np.ndarray
    _whole_class: Callable[[], "VersionSpace"] = field(repr=False)

    @property
    def hypotheses(self) -> int:
        return self.table.shape[0]

    @property
    def points(self) -> int:
        return self.table.shape[1]

    def version_space(self) -> "VersionSpace":
        """A new version space in which every hypothesis survives."""
        return self._whole_class().copy()

    @functools.cached_property
    def littlestone(self) -> int:
        """The Littlestone dimension of the class."""
        return self.version_space().littlestone()


class NeedsFiniteClass(InputError):
    """The game does not know who asked for its table, so whoever starts a player names it."""

    def __init__(self, player: str = "This player") -> None:
        super().__init__(
            f"{player} needs a finite class. An infinite one is played by, for example, the "
            "learners 'consistent' and 'halving' and the adversary 'bisection'.",
            key="kind",
        )


@dataclass(frozen=True, kw_only=True)
class InfiniteGame(Game):
    """The classification game on an infinite class, whose points are fractions of [0, 1].

    A plugin that asks for the table or its sizes is refused.
    """

    kind: ClassVar[str] = "classification"
    finite: ClassVar[bool] = False
    littlestone: ClassVar[float] = math.inf
    version_space: Callable[[], Any] = field(repr=False)

    def _refuse(self) -> NoReturn:
        raise NeedsFiniteClass

    table = hypotheses = points = property(_refuse)


@dataclass(frozen=True, kw_only=True)
class ConvexGame(Game):
    """A point w of `domain` pays `loss.value(w @ x, y)`.

    The adversary promises |x| <= `feature_norm` and |y| <= `target_bound`; either may be infinite.
    """

    kind: ClassVar[str] = "convex"
    dimension: int
    loss: "Loss"
    domain: "Domain"
    feature_norm: float = math.inf
    target_bound: float = math.inf

    @property
    def lipschitz(self) -> float:
        """A bound on the norm of every gradient, known before play. It may be infinite."""
        if self.feature_norm == 0:
            return 0.0
        score_bound = self.domain.radius * self.feature_norm
        return self.loss.max_slope(score_bound, self.target_bound) * self.feature_norm

    @property
    def on_simplex(self) -> bool:
        """Whether the points are the probability vectors, so that the features are experts."""
        limits = self.domain.constraints() or {}
        wanted = {"low": 0.0, "total": 1.0}
        return limits.keys() == wanted.keys() and all(
            np.all(limits[name] == value) for name, value in wanted.items()
        )
