"""Warnings about a mix of forecasts whose result does not mean what it seems to."""

import math
from collections.abc import Iterator

import numpy as np

from olsim.core.copies import plugins_within
from olsim.core.players import Learner
from olsim.core.records import MatchRecord
from olsim.games.convex.roles import ConvexGame

FEWEST_ROUNDS = 10


def frozen_weights(learner: Learner, record: MatchRecord) -> Iterator[str]:
    """A default rate is tuned to the size of the forecasts, which may dwarf their differences."""
    weights = np.array(record["details"].get("next_weights") or [], float)
    rates = [
        getattr(part, name, 0) for part in plugins_within(learner) for name in ("eta", "gamma")
    ]
    if len(weights) < 2 or np.isnan(weights).any() or None not in rates:
        return
    moved = np.abs(weights - 1 / len(weights)).sum() / 2
    beaten = record["regret"] is None or record["regret"] > 0.02 * (record["loss"] or 0)
    if moved < (0.05 if beaten else 0.005):
        yield (
            f"'{record['learner']}' ends with almost equal weights against "
            f"'{record['adversary']}'. Its default rate suits the worst case for numbers of this "
            'size, and is too small for their differences. Use kind = "ml-poly" or '
            'kind = "adahedge", which need no tuning.'
        )


def missed_quantile(game: ConvexGame, record: MatchRecord) -> Iterator[str]:
    """A mix stays between the lowest and the highest forecast, wherever the quantile lies."""
    level, covered = getattr(game.loss, "quantile", None), record["measures"].get("coverage")
    if level is None or covered is None:
        return
    chance = 3 * math.sqrt(level * (1 - level) / game.rounds)
    if abs(covered - level) >= min(max(chance, 0.03), 0.1):
        side, sign = ("high", "plus") if covered < level else ("low", "less")
        yield (
            f"The forecast of '{record['learner']}' against '{record['adversary']}' has a coverage "
            f"of {covered:.0%}, but its quantile is {level:g}. A mix cannot leave the range of its "
            f"columns: add one that is too {side}, such as a forecast {sign} its "
            "largest likely error."
        )
