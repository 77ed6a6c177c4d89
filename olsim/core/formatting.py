"""Numbers as a reader sees them, and samples of what is too long to show whole."""

import math
from collections.abc import Iterable, Sequence
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")


def number(value: float, digits: int = 4) -> str:
    """A number to so many significant digits, or whole if it has more before the point."""
    if not math.isfinite(value):
        return str(value)
    if isinstance(value, int) or 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{round(value):,}"
    rounded = float(f"{value:.{digits}g}") + 0.0
    return f"{rounded:,.0f}" if 1000 <= abs(rounded) < 1e12 else f"{rounded:.{digits}g}"


def counted(count: int | Iterable[int], one: str, many: str = "") -> str:
    """A count with its noun, or the range of several: "1 round", "10 to 20 rounds"."""
    counts = sorted(set(count)) if isinstance(count, Iterable) else [count]
    start = f"{counts[0]:,} to " * (len(counts) > 1)
    return f"{start}{counts[-1]:,} {one if counts[-1] == 1 else many or one + 's'}"


def spread(items: Sequence[Item], most: int) -> list[Item]:
    """At most so many of the items, evenly spaced, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[i] for i in np.linspace(0, len(items) - 1, most).round().astype(int)]


def thinned(rounds: np.ndarray, most: int) -> np.ndarray:
    """The places of at most so many of the rounds, spaced for linear and for log axes."""
    if len(rounds) <= most:
        return np.arange(len(rounds))
    ends = rounds[0], rounds[-1], most // 2
    wanted = np.concatenate([np.geomspace(*ends), np.linspace(*ends)]).round()
    return np.unique(rounds.searchsorted(wanted).clip(max=len(rounds) - 1))
