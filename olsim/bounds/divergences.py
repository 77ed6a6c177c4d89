"""Kullback-Leibler divergences, always KL(posterior || prior), and the binary inverse."""

import math

import numpy as np
from numpy.typing import ArrayLike

from olsim.bounds import arguments as check
from olsim.bounds.rounding import MARGIN, SERIES_REACH, last_safe, log_gap_series, up
from olsim.errors import InputError


def kl_inverse(q: float, budget: float) -> float:
    """The largest p with kl(q || p) <= budget, rounded up.

    Here kl(q || p) = q ln(q/p) + (1 - q) ln((1 - q)/(1 - p)), the divergence between two coins.

    Parameters
    ----------
    q : float
        An observed mean, from 0 to 1.
    budget : float
        The largest divergence allowed.

    Examples
    --------
    >>> round(olsim.bounds.kl_inverse(0.1, 0.01), 4)
    0.1477
    """
    return _invert(q, budget, end=1.0)


def kl_inverse_lower(q: float, budget: float) -> float:
    """The smallest p with kl(q || p) <= budget, rounded down.

    Parameters
    ----------
    q : float
        An observed mean, from 0 to 1.
    budget : float
        The largest divergence allowed.

    Examples
    --------
    >>> round(olsim.bounds.kl_inverse_lower(0.1, 0.01), 4)
    0.0629
    """
    return _invert(q, budget, end=0.0)


def _invert(q: float, budget: float, end: float) -> float:
    q, budget = check.unit("q", q), check.non_negative("budget", budget)
    if budget == 0:
        return q
    enough = up(budget)
    return last_safe(lambda p: _share(q, p, p - q) + _share(1 - q, 1 - p, q - p) > enough, end, q)


def _share(a: float, b: float, difference: float) -> float:
    """a ln(a/b) + b - a. The two shares of kl are non-negative, so their sum cannot cancel."""
    if a == 0:
        return b
    if abs(difference) <= SERIES_REACH * a:
        return a * log_gap_series(difference / a)
    ratio = b / a
    log_ratio = math.log(ratio) if 1e-300 < ratio < 1e300 else math.log(b) - math.log(a)
    return difference - a * log_ratio


def gaussian_kl(mean_q: ArrayLike, std_q: ArrayLike, mean_p: ArrayLike, std_p: ArrayLike) -> float:
    """KL(Q || P) between Gaussians with independent coordinates, given standard deviations.

    The sum of ln(sP/sQ) + (sQ^2 + (mQ - mP)^2)/(2 sP^2) - 1/2. A single number stands for every
    coordinate. A deviation of 0 in Q is a point mass, whose divergence is infinite.

    Parameters
    ----------
    mean_q, std_q : float or array
        Of the posterior Q.
    mean_p, std_p : float or array
        Of the prior P.

    Examples
    --------
    >>> round(olsim.bounds.gaussian_kl([0.3, -0.2], 0.1, 0.0, 0.1), 4)
    6.5
    """
    given = {
        "mean_q": check.array("mean_q", mean_q, -1e300, 1e300),
        "std_q": check.array("std_q", std_q, 0),
        "mean_p": check.array("mean_p", mean_p, -1e300, 1e300),
        "std_p": check.array("std_p", std_p, 0),
    }
    if len({values.shape for values in given.values() if values.ndim}) > 1:
        found = ", ".join(f"{name} {values.shape}" for name, values in given.items())
        raise InputError(f"Means and deviations must be single numbers or of one shape: {found}.")
    mq, sq, mp, sp = np.broadcast_arrays(*map(np.atleast_1d, given.values()))
    if (sp == 0).any():
        raise check.refusal("std_p", "positive", 0.0)
    if (mq == mp).all() and (sq == sp).all():
        return 0.0
    with np.errstate(all="ignore"):
        t, ratio = (sq - sp) / sp, sq / sp
        log_ratio = np.where(
            (ratio > 1e-300) & (ratio < 1e300), np.log(ratio), np.log(sq) - np.log(sp)
        )
        gap = np.where(np.abs(t) <= SERIES_REACH, log_gap_series(t), t - log_ratio)
        return up(np.sum(gap + t * t / 2 + ((mq - mp) / sp) ** 2 / 2))


def discrete_kl(posterior: ArrayLike, prior: ArrayLike) -> float:
    """KL(Q || P) on a finite class: infinite if Q has mass where P has none.

    Parameters
    ----------
    posterior : array
        The masses of Q, which sum to 1.
    prior : array
        The masses of P, which sum to at most 1.

    Examples
    --------
    >>> round(olsim.bounds.discrete_kl([1.0, 0.0], [0.5, 0.5]), 4)
    0.6931
    """
    q, p = check.vector("posterior", posterior, 0, 1), check.masses("prior", prior)
    check.same_length(posterior=q, prior=p)
    total = math.fsum(q)
    if abs(total - 1) > check.SUM_TOLERANCE:
        message = f"posterior must sum to 1, not {total:.9g}. Normalise it."
        raise InputError(message, key="posterior")
    q, p = q[q > 0] / total, p[q > 0]
    if (p == 0).any():
        return math.inf
    entropy, cross_entropy = -math.fsum(q * np.log(q)), -math.fsum(q * np.log(p))
    return cross_entropy - entropy + MARGIN * (1 + cross_entropy + entropy)


def compression_kl(bits: int, length_mass: float) -> float:
    """bits ln 2 - ln(length_mass): the KL of a model whose code has this many bits.

    Zhou et al. 2019. The code and the distribution on lengths, which gives `length_mass` to this
    one, are fixed before the data. Count the codebook, and score the decoded model.

    Parameters
    ----------
    bits : int
        The length of the model's code.
    length_mass : float
        The prior probability of that length.

    Examples
    --------
    >>> round(olsim.bounds.compression_kl(800, length_mass=0.01), 4)
    559.1229
    """
    bits, length_mass = check.count("bits", bits, 0), check.unit("length_mass", length_mass)
    return up(bits * math.log(2) - math.log(length_mass)) if length_mass else math.inf
