"""The adversary's moves in the experts game."""

import functools
from collections.abc import Mapping

import numpy as np

from olsim.core.hooks.moves import MOST_EXTREMES, MoveLimits, Moves
from olsim.core.hooks.scripted import ScriptedAdversary
from olsim.games.experts.roles import ExpertsAdversary, ExpertsGame
from olsim.games.shared.moves import charge, numbered, width_of


def experts_moves(experts: int | None, bounds: tuple[float, float], limits: MoveLimits) -> Moves:
    return Losses(width_of("experts", experts, limits), *bounds)


class ScriptedLosses(ScriptedAdversary, ExpertsAdversary):
    """Greedy play charges the heavy experts."""

    has_greedy_moves = True

    def start(self, game: ExpertsGame) -> None:
        self.low, self.high = game.range

    def respond(self, t: int, weights: np.ndarray) -> np.ndarray:
        row = self.move(t)
        charge(row, weights, self.greedy_style(t), self.low, self.high)
        return row


class Losses(Moves):
    """A loss for each expert."""

    def __init__(self, experts: int, low: float, high: float) -> None:
        super().__init__(ScriptedLosses, numbered("expert", experts, low, high))
        self.description = f"losses from {low:g} to {high:g}"

    @functools.cached_property
    def extremes(self) -> np.ndarray:
        experts = len(self.names)
        one = np.eye(min(experts, MOST_EXTREMES), experts)
        return np.where(one if experts == 2 else np.vstack([one, 1 - one]), self.high, self.low)

    def played(self, decisions: Mapping[str, np.ndarray]) -> np.ndarray:
        return np.array(decisions["losses"])

    def replay(self, rows: np.ndarray) -> dict[str, object]:
        return {"kind": "replay", "file": rows}
