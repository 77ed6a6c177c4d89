"""Where two matches differ, and whether a sequence of moves looks like independent draws."""

import math
from collections.abc import Iterator

import numpy as np

from olsim.authoring.matches import PlayedMatch
from olsim.core.hooks.checks import numbers_in

_MOST_DEVIATIONS, _LAGS, FEWEST_DRAWS = 7.0, 8, 100


def difference(one: PlayedMatch, other: PlayedMatch, tolerance: float = 0.0) -> str | None:
    """The first in their recorded moves, their curves or their calls, in words."""
    found = [*_in_columns(one, other, tolerance), *_in_calls(one, other, tolerance)]
    if not found:
        return None if one.error == other.error else other.error or one.error
    t, what = min(found, key=lambda item: item[0])
    return f"In round {t:,}, {what}."


def _in_columns(
    one: PlayedMatch, other: PlayedMatch, tolerance: float
) -> Iterator[tuple[int, str]]:
    ours, theirs = _columns(one), _columns(other)
    for name in filter(theirs.__contains__, ours):
        if at := first_unlike(ours[name], theirs[name], tolerance):
            what = f"entry {at[1] + 1} of '{name}'" if len(at) > 1 else f"'{name}'"
            yield at[0] + 1, f"{what} is {theirs[name][at]} in place of {ours[name][at]}"


def _columns(match: PlayedMatch) -> dict[str, np.ndarray]:
    """Those that the game makes, and that have a value for each round."""
    if match.failure:
        return {}
    loop = match.runner.loop
    columns = match.result.decisions | loop.curves() | loop.own_curves()["game"]
    columns["comparator_loss"] = match.result.curves.get("comparator_loss", np.zeros(0))
    return {
        name: column
        for name, column in columns.items()
        if isinstance(column, np.ndarray) and len(column) == loop.round
    }


def _in_calls(one: PlayedMatch, other: PlayedMatch, tolerance: float) -> Iterator[tuple[int, str]]:
    for ours, theirs in zip(one.calls, other.calls, strict=False):
        name = f"the {theirs.role}'s {theirs.method}()"
        if ours[:3] != theirs[:3]:
            yield ours.t, f"{name} is called in place of the {ours.role}'s {ours.method}()"
            return
        for verb, part in (("is given", "arguments"), ("returns", "answer")):
            a, b = numbers_in(getattr(ours, part)), numbers_in(getattr(theirs, part))
            if len(a) != len(b):
                yield ours.t, f"{name} {verb} {len(b)} numbers in place of {len(a)}"
                return
            if at := first_unlike(a, b, tolerance):
                yield ours.t, f"{name} {verb} {b[at]} in place of {a[at]}"
                return


def first_unlike(a: np.ndarray, b: np.ndarray, tolerance: float) -> tuple[int, ...]:
    """The index of the first item that differs by more than this share of the largest."""
    same = a == b
    if a.dtype.kind == "f" and not same.all():
        slack = tolerance * np.abs(a[np.isfinite(a)]).max(initial=1.0)
        same = np.isclose(a, b, rtol=0, atol=slack, equal_nan=True)
    return () if same.all() else tuple(np.argwhere(~same)[0].tolist())


def dependence(moves: np.ndarray) -> str | None:
    """A sign that the rows, one for each round, are not i.i.d. It goes by ranks, so by no model."""
    rounds = len(moves)
    for column in moves.T[:32]:
        _, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        if rounds - counts.max() < FEWEST_DRAWS / 2:
            continue  # Too nearly constant for a normal approximation.
        ranks = (counts.cumsum() - counts / 2)[which]
        scores = (ranks - ranks.mean()) / ranks.std()
        halves = scores[: rounds // 2].sum() - scores[rounds // 2 :].sum()
        if abs(halves) > _MOST_DEVIATIONS * math.sqrt(rounds):
            return "its moves in the first half of the match differ from those in the second"
        for lag in range(1, _LAGS + 1):
            if abs(scores[lag:] @ scores[:-lag]) > _MOST_DEVIATIONS * math.sqrt(rounds):
                return f"its move in round t is correlated with that in round t - {lag}"
    return None
