"""PAC-Bayes bounds that use more of the loss than its mean."""

import math

import numpy as np
from numpy.typing import ArrayLike

from olsim.bounds import arguments as check
from olsim.bounds.divergences import kl_inverse
from olsim.bounds.pac_bayesian import kl_budget
from olsim.bounds.rounding import psi, up, up_to_one
from olsim.errors import InputError

# The same for every n, so that a bound over them can hold at all times together.
VARIANCE_RATES = (*(2.0**k for k in range(-12, 0)), 0.75, 0.9)


def pac_bayes_bernstein(
    emp_risk: float,
    spread: float,
    kl: float,
    n: int,
    delta: float,
    *,
    rates: ArrayLike = VARIANCE_RATES,
) -> float:
    """emp_risk + min over G rates s of (psi(s) spread + (kl + ln(G/delta))/n)/s, clipped to 1.

    Mhammedi, Grunwald & Guedj 2019, with psi(s) = -ln(1 - s) - s. The centre c in [0, 1] and the
    rates in (0, 1) are fixed before the data, so c is not the sample mean. Otherwise as for
    `pac_bayes`.

    Parameters
    ----------
    emp_risk : float
        The posterior's mean loss on the sample.
    spread : float
        The posterior's mean of (loss - c)^2 on the sample.
    kl : float
        KL(posterior || prior).
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.
    rates : array
        The rates s to choose among.

    Examples
    --------
    >>> round(olsim.bounds.pac_bayes_bernstein(0.3, spread=0.01, kl=5, n=1000, delta=0.05), 4)
    0.3227
    """
    q, spread = check.risk("emp_risk", emp_risk), check.unit("spread", spread)
    kl, n = check.non_negative("kl", kl), check.count("n", n)
    grid = check.variance_rates(rates)
    cost = (kl + math.log(len(grid)) - math.log(check.open_unit("delta", delta))) / n
    return up_to_one(q + min((psi(rate) * spread + cost) / rate for rate in grid))


def pac_bayes_split_kl(
    values: ArrayLike, frequencies: ArrayLike, kl: float, n: int, delta: float
) -> float:
    """b_0 + sum of (b_j - b_(j-1)) kl_inverse(q_j, (kl + ln(2K sqrt(n)/delta))/n).

    Wu & Seldin 2022; Wu et al. 2024, theorem 4. The result is at most b_K. Otherwise as for
    `pac_bayes`.

    Parameters
    ----------
    values : array
        The values b_0 < ... < b_K of the loss, fixed before the data.
    frequencies : array
        q_1, ..., q_K, the Gibbs frequencies of loss >= b_j.
    kl : float
        KL(posterior || prior).
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.

    Examples
    --------
    >>> from olsim.bounds import pac_bayes_split_kl
    >>> round(pac_bayes_split_kl([0, 0.5, 1], [0.3, 0.05], kl=5, n=1000, delta=0.05), 4)
    0.2346
    """
    levels = check.vector("values", values, -check.LARGEST_SCALE, check.LARGEST_SCALE)
    steps = np.diff(levels).tolist()
    if not steps or min(steps) <= 0:
        raise check.refusal("values", "two or more numbers in increasing order", levels.tolist())
    rise = _rise(steps, frequencies, kl, n, delta, stages=1)
    return min(float(levels[-1]), up(levels[0] + rise))


def pac_bayes_recursive(
    previous_bound: float,
    frequencies: ArrayLike,
    kl: float,
    n: int,
    delta: float,
    *,
    stages: int,
    weight: float = 0.5,
) -> float:
    """One stage of recursive PAC-Bayes for the 0-1 loss: B_t = X_t + weight B_(t-1).

    Wu, Zhang, Cherief-Abdellatif & Seldin 2024, theorem 5. The sample is cut into J = `stages`
    parts, and Q_t depends on parts 1 to t alone. B_1 is the bound `kl` on all the data at delta/J.
    X_t is the split-kl bound on loss(h) - weight loss(h'), where h' is drawn from Q_(t-1) afresh
    for each example.

    Parameters
    ----------
    previous_bound : float
        B_(t-1).
    frequencies : array
        How often that difference is at least 0, 1 - weight and 1.
    kl : float
        KL(Q_t || Q_(t-1)).
    n : int
        The number of examples in parts t to J.
    delta : float
        The whole delta, of all the stages.
    stages : int
        J.
    weight : float
        Between 0 and 1, and chosen before part t is seen.

    Examples
    --------
    >>> round(olsim.bounds.pac_bayes_recursive(0.2, [0.9, 0.1, 0.02], 3, 5000, 0.05, stages=4), 4)
    0.138
    """
    previous_bound = check.unit("previous_bound", previous_bound)
    weight, stages = check.open_unit("weight", weight), check.count("stages", stages, 2)
    rise = _rise([weight, 1 - weight, weight], frequencies, kl, n, delta, stages)
    return max(0.0, up_to_one(up(rise + weight * previous_bound) - weight))


def _rise(
    steps: list[float], frequencies: ArrayLike, kl: float, n: int, delta: float, stages: int
) -> float:
    """How far the split-kl bound lies above the least value of the loss."""
    reached = check.vector("frequencies", frequencies, 0, 1)
    if len(reached) != len(steps) or (np.diff(reached) > 1e-12).any():
        raise InputError(
            f"frequencies must be {len(steps)} numbers that never increase: for each value of "
            "the loss but the least, how often the loss is at least that value.",
            key="frequencies",
        )
    kl, n = check.non_negative("kl", kl), check.count("n", n)
    budget = kl_budget(kl, n, check.open_unit("delta", delta), events=len(steps) * stages)
    pairs = zip(steps, reached, strict=True)
    return up(math.fsum(step * kl_inverse(q, budget) for step, q in pairs))
