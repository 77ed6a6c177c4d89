"""The adversary of each game. `show` and `respond` are compiled; the rest is plain Python."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np

from olsim.core.guarantee import Guarantee
from olsim.core.plugin import Plugin

if TYPE_CHECKING:
    from olsim.data import Dataset


@dataclass(frozen=True, kw_only=True)
class Supply:
    """What an adversary knows of its moves before play.

    `rounds` is how many it can play, and `width` the number of experts or features. In a convex
    game it promises |x| <= `feature_norm` and |y| <= `target_bound`. `dataset` is the file it
    replays, whose hash and notes the run records. `means` are the experts' expected losses, which
    define pseudo-regret. `sparse` says that its vectors are `SparseRow`s. `sleeping` says that
    a NaN in a vector is an expert who sits the round out. `gauges` names the numbers that
    `read_gauges` returns.
    """

    rounds: int | None = None
    width: int | None = None
    feature_norm: float = math.inf
    target_bound: float = math.inf
    dataset: "Dataset | None" = None
    means: np.ndarray | None = None
    sparse: bool = False
    sleeping: bool = False
    gauges: tuple[str, ...] = ()


class Adversary(Plugin):
    """`behaviour` says whether its moves are i.i.d., fixed in advance, or react to the learner."""

    role: ClassVar[str] = "adversary"
    plays: ClassVar[str]
    behaviour: ClassVar[Literal["iid", "oblivious", "adaptive"]] = "adaptive"

    def supply(self, game: Any) -> Supply:
        """Called before `start`, on a game whose unknown sizes are 0."""
        return Supply()

    def guarantees(self, match: Any) -> Iterable[Guarantee]:
        """What it forces on the learner. An adversary's guarantees are lower bounds."""
        return ()

    def read_gauges(self, t: int) -> np.ndarray:
        """The `gauges` of its supply after round t. Each becomes a curve and a measure. Compiled.

        It is called only at the recorded rounds, and must change nothing.
        """
        raise NotImplementedError

    def extra_results(self) -> Mapping[str, Any]:
        """More results of a finished match: numbers for its `measures`, lists for its `details`."""
        return {}

    def rows_played(self) -> np.ndarray | slice | None:
        """The rows of its supply's `dataset` that it played, in order, for their dates."""
        return None

    def rows_pending(self) -> "Dataset | None":
        """Rows that follow the last round and have no target yet. The learner forecasts them."""
        return None


class ExpertsAdversary(Adversary):
    """Sees the learner's weights, and gives each expert a loss."""

    plays: ClassVar[str] = "experts"

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        """The losses of round t, counted from 1."""
        raise NotImplementedError


class ClassificationAdversary(Adversary):
    """Shows a point, sees the learner's probability of label 1, and gives the label."""

    plays: ClassVar[str] = "classification"

    def show(self, t: int) -> int:
        """The point of round t: a column of the class's table, from 0."""
        raise NotImplementedError

    def respond(self, t: int, p: float) -> int:
        """The label, 0 or 1."""
        raise NotImplementedError


class ConvexAdversary(Adversary):
    """Shows features and then gives their target; or, with no `show`, answers with a vector.

    The first kind plays the losses that have a target, the second those that have none.
    """

    plays: ClassVar[str] = "convex"

    def show(self, t: int) -> Any:
        """The features x of round t."""
        raise NotImplementedError

    def respond(self, t: int, w: np.ndarray) -> Any:
        """The target y (-1 or +1 for a margin loss), or the vector x if the loss has no target."""
        raise NotImplementedError

    def targets_given(self) -> tuple[str, ...]:
        """The losses that it can play, by their `targets`."""
        return ("none",) if type(self).show is ConvexAdversary.show else ("binary", "real")

    def rows_held(self, rounds: int) -> tuple[Any, np.ndarray] | None:
        """The features and targets played, if it holds them anyway: olsim then keeps no copy."""
        return None
