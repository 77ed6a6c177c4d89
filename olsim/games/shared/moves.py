"""Moves that are vectors, with a number for each expert or feature."""

import numpy as np

from olsim.core.hooks.moves import MOST_NUMBERS, Column, MoveLimits
from olsim.core.hooks.scripted import ABOVE_AVERAGE, ALL_BUT_LIGHTEST, HEAVIEST
from olsim.errors import InputError


def width_of(key: str, given: int | None, limits: MoveLimits) -> int:
    """The number of experts or features, from the game's table or else from its first adversary."""
    width = given or limits.supply.width
    if width is None:
        raise InputError(f"An attack needs the game's '{key}'. Put, say, {key} = 2.", key="game")
    if width > MOST_NUMBERS:
        message = f"'{key}' is {width:,}, but an attack searches at most {MOST_NUMBERS:,} numbers."
        raise InputError(f"{message} Make the game smaller.", key="game")
    return width


def numbered(prefix: str, count: int, low: float, high: float) -> dict[str, Column]:
    return {f"{prefix}_{i + 1}": (low, high) for i in range(count)}


def charge(row: np.ndarray, weights: np.ndarray, style: int, spared: float, charged: float) -> None:
    """Write the greedy move of this style against the weights, if it is one, into `row`."""
    if style == HEAVIEST:
        row[:] = spared
        row[weights.argmax()] = charged
    elif style == ABOVE_AVERAGE:
        # With equal weights, every second expert.
        mean = weights.sum() / len(weights)
        for i in range(len(weights)):
            row[i] = charged if weights[i] > mean * (1.0 + 1e-12 * (2 * (i % 2) - 1)) else spared
    elif style == ALL_BUT_LIGHTEST:
        row[:] = charged
        row[weights.argmin()] = spared
