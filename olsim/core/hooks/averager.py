"""How a game's decisions are averaged."""

from typing import Generic

import numpy as np

from olsim.core.players import GameT, Learner


class Averager(Generic[GameT]):
    """A game's decisions as vectors, whose mean the learner `averaging` plays.

    `Rules.averager` returns one. Only `start` is needed where `predict` returns a vector, and
    `update` is told the same whichever decision was played. The other methods are compiled. Their
    `shown` are the arguments of `predict`, and `told` those of `update`.

    Examples
    --------
    >>> class MeanOfWeights(olsim.Averager):
    ...     def start(self, game):
    ...         return game.experts
    """

    def start(self, game: GameT) -> int:
        """Set up for a new match, and return the length of the vectors. Plain Python."""
        raise NotImplementedError

    def vector(self, learner: Learner, *shown: object) -> np.ndarray:
        """Return the learner's decision in this round as a vector."""
        return learner.predict(*shown)  # type: ignore[attr-defined]

    def decision(self, mean: np.ndarray, *shown: object) -> object:
        """Return the decision that a mean of vectors stands for. It may overwrite the mean."""
        return mean

    def update(self, learner: Learner, own: np.ndarray, *told: object) -> bool | None:
        """Update the learner as if its `own` vector had been played, and return its answer."""
        return learner.update(*told)  # type: ignore[attr-defined]
