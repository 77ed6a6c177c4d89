"""The best sequence of experts with a limited number of switches."""

import numpy as np

from olsim.errors import InputError

_MOST_WORK = 2 * 10**9  # rounds x experts x (switches + 1)
_MOST_KEPT = 3 * 10**7  # (rounds + experts) x (switches + 1), at 12 bytes each
_BLOCK_ENTRIES = 2**16


def best_switching(losses: np.ndarray, switches: int) -> tuple[float, np.ndarray]:
    """The least total loss with at most this many switches, and each round's expert, from 0.

    `losses` has a row for each round and a column for each expert.
    """
    losses = np.asarray(losses, dtype=float)
    path = switching_prefixes(losses, switches)[1]
    return float(losses[np.arange(len(losses)), path].sum()), path


def switching_prefixes(losses: np.ndarray, switches: int) -> tuple[np.ndarray, np.ndarray]:
    """The least total loss of the rounds up to each one, and the best sequence for them all."""
    _check(losses, switches)
    rounds = np.arange(len(losses))
    path = losses.argmin(axis=1)
    least, excesses = losses[rounds, path], np.zeros(len(losses))
    if np.count_nonzero(np.diff(path)) > switches:
        check_size(len(losses), losses.shape[1], int(switches))
        # A huge loss rounds the small ones out of a running sum. No best sequence takes a loss
        # above the total of a known one, so cap the losses there and search again.
        cap = float((losses.max(axis=1) - least).max())
        while True:
            excesses, path = _search(losses, least, cap, int(switches))
            excess = float((losses[rounds, path] - least).sum())
            if not 0.0 < excess < 1e-3 * cap:
                break
            cap = 2.0 * excess
    return least.cumsum() + excesses, path


def _search(
    losses: np.ndarray, least: np.ndarray, cap: float, switches: int
) -> tuple[np.ndarray, np.ndarray]:
    rounds, experts = losses.shape

    def excess(span: slice, columns: slice) -> np.ndarray:
        return np.minimum(losses[span, columns].T - least[span], cap, order="C")

    # With at most k switches, best[k, t] is the least excess over the first t rounds, last[k, t]
    # is the expert it ends on, and ending[k] is the least so far that ends on each expert.
    best = np.zeros((switches + 1, rounds + 1))
    last = np.zeros(best.shape, dtype=np.int32)
    ending = np.zeros((switches + 1, experts))
    size = max(_BLOCK_ENTRIES // experts, 64)
    for first in range(0, rounds, size):
        end = min(first + size, rounds)
        sums = np.zeros((experts, end - first + 1))
        np.cumsum(excess(slice(first, end), slice(None)), axis=1, out=sums[:, 1:])
        for k in range(switches + 1):
            if k:
                entering = best[k - 1, first:end] - sums[:, :-1]
                entering[:, 0] = np.minimum(entering[:, 0], ending[k])
                totals = np.minimum.accumulate(entering, axis=1) + sums[:, 1:]
            else:
                totals = ending[0, :, None] + sums[:, 1:]
            best[k, first + 1 : end + 1] = totals.min(axis=0)
            last[k, first + 1 : end + 1] = totals.argmin(axis=0)
            ending[k] = totals[:, -1]

    path, end = np.zeros(rounds, dtype=np.intp), rounds
    for k in range(switches, -1, -1):
        expert, first = last[k, end], 0
        if k and end:
            tails = np.cumsum(excess(slice(end), slice(expert, expert + 1))[0, ::-1])[::-1]
            first = int((best[k - 1, :end] + tails).argmin())
        path[first:end], end = expert, first
    return best[switches, 1:], path


def _check(losses: np.ndarray, switches: int) -> None:
    if isinstance(switches, bool) or not isinstance(switches, int | np.integer) or switches < 0:
        raise InputError(
            f"'switches' is {switches!r}. Give a whole number, 0 or more.", key="switches"
        )
    if losses.ndim != 2 or not losses.shape[1]:
        raise InputError(
            f"The losses have the shape {losses.shape}. Give a row for each round and a column "
            "for each expert."
        )
    if not (finite := np.isfinite(losses)).all():
        t, expert = divmod(int(finite.argmin()), losses.shape[1])
        raise InputError(
            f"In round {t + 1}, the loss of expert {expert + 1} is {losses[t, expert]}. The best "
            "switching sequence needs a finite loss for every expert in every round."
        )


def check_size(rounds: int, experts: int, switches: int) -> None:
    most = min(_MOST_WORK // (rounds * experts), _MOST_KEPT // (rounds + experts)) - 1
    if switches > max(most, 0):
        raise InputError(
            f"The best sequence with {switches:,} switches is too large to find: for {rounds:,} "
            f"rounds and {experts:,} experts the limit is {max(most, 0):,}. Use fewer switches, "
            "rounds or experts.",
            key="switches",
        )
