"""Links between a Gibbs predictor and a deterministic one."""

import math

import numpy as np
from numpy.typing import ArrayLike

from olsim.bounds import arguments as check
from olsim.bounds.divergences import kl_inverse
from olsim.bounds.pac_bayesian import kl_budget, pac_bayes
from olsim.bounds.rounding import up_to_one
from olsim.errors import InputError


def gibbs_linear_risk(
    scores: ArrayLike, labels: ArrayLike, norms: ArrayLike, sigma: float
) -> float:
    """The empirical 0-1 Gibbs risk of N(w, sigma^2 I): the mean of Phi(-y <w, x>/(sigma |x|)).

    Langford & Shawe-Taylor 2002. At x = 0 every draw scores 0, which predicts +1.

    Parameters
    ----------
    scores : array
        Each example's <w, x>.
    labels : array
        Each example's y, -1 or +1.
    norms : array
        Each example's |x|.
    sigma : float
        The posterior's standard deviation.

    Examples
    --------
    >>> round(olsim.bounds.gibbs_linear_risk([0.9, -0.2], [1, 1], [1.0, 1.0], sigma=0.5), 4)
    0.3457
    """
    from scipy.special import ndtr

    score, label = check.vector("scores", scores), check.vector("labels", labels)
    norm, sigma = check.vector("norms", norms, 0), check.scale("sigma", sigma)
    check.same_length(scores=score, labels=label, norms=norm)
    if (wrong := np.abs(label) != 1).any():
        raise check.refusal("labels", "-1 or +1", float(label[wrong][0]))
    if score[norm == 0].any():
        raise InputError("An example of norm 0 must have a score of 0. Leave out any intercept.")
    with np.errstate(all="ignore"):
        losses = np.where(norm > 0, ndtr(-label * score / norm / sigma), label < 0)
    # Far in its tail, Phi magnifies the rounding of its argument a thousandfold.
    return up_to_one(losses.mean() * (1 + 1e-12))


def majority_vote(gibbs_bound: float) -> float:
    """Twice a bound on the 0-1 Gibbs risk, which bounds the risk of the vote. Clipped to 1.

    Langford & Shawe-Taylor 2002: where the vote errs, at least half of the posterior errs.

    Parameters
    ----------
    gibbs_bound : float
        A bound on the posterior's 0-1 Gibbs risk.

    Examples
    --------
    >>> round(olsim.bounds.majority_vote(0.15), 4)
    0.3
    """
    return min(1.0, 2 * check.non_negative("gibbs_bound", gibbs_bound))


def majority_vote_tandem(tandem_risk: float, kl: float, n: int, delta: float) -> float:
    """4 kl_inverse(tandem_risk, (2 kl + ln(2 sqrt(n)/delta))/n): the 0-1 risk of the vote.

    Masegosa et al. 2020. Otherwise as for `pac_bayes`. Taking the better of this and
    `majority_vote` splits delta.

    Parameters
    ----------
    tandem_risk : float
        The empirical rate at which two independent draws both err.
    kl : float
        KL(posterior || prior).
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.

    Examples
    --------
    >>> round(olsim.bounds.majority_vote_tandem(0.02, kl=5, n=10_000, delta=0.05), 4)
    0.1187
    """
    tandem_risk = check.risk("tandem_risk", tandem_risk)
    return min(1.0, 4 * pac_bayes("kl", tandem_risk, 2 * check.non_negative("kl", kl), n, delta))


def pac_bayes_disintegrated(emp_risk: float, log_ratio: float, n: int, delta: float) -> float:
    """kl_inverse(emp_risk, max(0, log_ratio + ln(2 sqrt(n)/delta))/n): the risk of one draw h.

    Blanchard & Fleuret 2007; Rivasplata et al. 2020. The chance is over the sample and the draw.
    The rule that gives Q is fixed before the data, and h is drawn once. Otherwise as for
    `pac_bayes`.

    Parameters
    ----------
    emp_risk : float
        The mean loss of h on the sample.
    log_ratio : float
        ln(dQ/dP) at h, which may be negative.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.

    Examples
    --------
    >>> round(olsim.bounds.pac_bayes_disintegrated(0.1, log_ratio=5, n=1000, delta=0.05), 4)
    0.1531
    """
    emp_risk = check.risk("emp_risk", emp_risk)
    log_ratio = check.between("log_ratio", log_ratio, -1e300, math.inf)
    budget = kl_budget(log_ratio, check.count("n", n), check.open_unit("delta", delta))
    return kl_inverse(emp_risk, max(0.0, budget))


def pac_bayes_margin(margin_risk: float, escape: float, kl: float, n: int, delta: float) -> float:
    """escape + the bound `kl` at margin_risk + escape: the 0-1 risk of the posterior's centre w.

    McAllester 2003. The margin gamma is fixed before the data. Otherwise as for `pac_bayes`.

    Parameters
    ----------
    margin_risk : float
        The share of examples on which w has a margin of at most gamma.
    escape : float
        A limit, at every possible x, on the chance that a draw from the posterior moves the score
        by gamma/2 or more.
    kl : float
        KL(posterior || prior).
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.

    Examples
    --------
    >>> round(olsim.bounds.pac_bayes_margin(0.05, escape=0.01, kl=20, n=10_000, delta=0.05), 4)
    0.0895
    """
    margin_risk, escape = check.risk("margin_risk", margin_risk), check.unit("escape", escape)
    return up_to_one(escape + pac_bayes("kl", up_to_one(margin_risk + escape), kl, n, delta))
