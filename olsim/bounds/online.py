"""Online-to-batch conversions.

All assume one pass over i.i.d. examples, with each hypothesis h_t fixed before example t is seen.
A rate or a radius tuned on the whole sample voids them.
"""

import math

from numpy.typing import ArrayLike

from olsim.bounds import arguments as check
from olsim.bounds.divergences import kl_inverse
from olsim.bounds.graded import VARIANCE_RATES
from olsim.bounds.rounding import psi, up, up_to_one

# The same for every n, so that a bound over them can hold at all times together.
ANYTIME_RATES = tuple(2.0**k for k in range(-12, 4))
_FORMS = {"hoeffding": 1, "mrt": 2}


def online_to_batch(
    avg_loss: float, n: int, delta: float, loss_range: float, *, form: str = "hoeffding"
) -> float:
    """avg_loss + loss_range sqrt(ln(1/delta)/(2n)): the mean risk of the n iterates. Not clipped.

    Cesa-Bianchi, Conconi & Gentile 2004. The form `mrt` has twice the slack (Mohri, Rostamizadeh
    & Talwalkar 2018, lemma 8.14). Losses lie in [0, loss_range], the examples are i.i.d., and n is
    fixed beforehand. This is the risk of the mixture that draws an iterate afresh for each
    prediction, not of one saved draw. For a convex loss it bounds the averaged hypothesis too.

    Parameters
    ----------
    avg_loss : float
        The learner's mean loss over the n rounds.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.
    loss_range : float
        The width of the interval that holds every loss.
    form : str
        "hoeffding" or "mrt".

    Examples
    --------
    >>> round(olsim.bounds.online_to_batch(0.1, n=1000, delta=0.05, loss_range=1), 4)
    0.1387
    """
    loss_range = check.scale("loss_range", loss_range)
    wanted = f"from 0 to loss_range = {loss_range:g} (shift the losses so that the least is 0)"
    avg_loss = check.between("avg_loss", avg_loss, 0, loss_range, wanted)
    slack = _slack(check.count("n", n), check.open_unit("delta", delta))
    return up(avg_loss + _FORMS[check.choice("form", form, _FORMS)] * loss_range * slack)


def online_to_batch_excess(
    regret: float, n: int, delta: float, loss_range: float, *, form: str = "hoeffding"
) -> float:
    """regret/n + loss_range sqrt(2 ln(2/delta)/n): how far the mixture's risk is above the best.

    For a convex loss it holds for the averaged hypothesis too. The form `mrt` has twice the slack
    (Mohri, Rostamizadeh & Talwalkar 2018, theorem 8.15). Otherwise as `online_to_batch`.

    Parameters
    ----------
    regret : float
        At least the regret to the best fixed hypothesis, all of whose losses lie in the range.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.
    loss_range : float
        The width of the interval that holds every loss.
    form : str
        "hoeffding" or "mrt".

    Examples
    --------
    >>> round(olsim.bounds.online_to_batch_excess(30, n=1000, delta=0.05, loss_range=1), 4)
    0.1159
    """
    regret, n = check.finite("regret", regret), check.count("n", n)
    slack = 2 * check.scale("loss_range", loss_range)
    slack *= _slack(n, check.open_unit("delta", delta), events=2)
    return up(up(regret / n) + up(_FORMS[check.choice("form", form, _FORMS)] * slack))


def online_to_batch_select(later_loss: float, n: int, delta: float, *, candidates: int) -> float:
    """kl_inverse(later_loss, ln(candidates/delta)/n): the risk of one iterate h_t.

    The selection rule of Cesa-Bianchi, Conconi & Gentile 2004, with a kl tail. It holds together
    for all the `candidates` checkpoints, which are fixed before the data, so the least may be
    reported.

    Parameters
    ----------
    later_loss : float
        The mean loss of h_t, in [0, 1], on the i.i.d. examples from t on.
    n : int
        The number of those examples.
    delta : float
        The chance that the bound is false.
    candidates : int
        The number of checkpoints.

    Examples
    --------
    >>> round(olsim.bounds.online_to_batch_select(0.1, n=1000, delta=0.05, candidates=15), 4)
    0.1351
    """
    later_loss, n = check.risk("later_loss", later_loss), check.count("n", n)
    cost = math.log(check.count("candidates", candidates))
    return kl_inverse(later_loss, up((cost - math.log(check.open_unit("delta", delta))) / n))


def online_to_batch_anytime(
    avg_loss: float,
    n: int,
    delta: float,
    *,
    rates: ArrayLike = ANYTIME_RATES,
    weights: ArrayLike | None = None,
) -> float:
    """The mean risk of the first n iterates, for all n together. Tight for small losses.

    The least over rates s with weights pi of (1 - exp(-s avg_loss - ln(1/(pi delta))/n))/(1 -
    exp(-s)), clipped to 1. Ville's inequality; Howard et al. 2021. Losses lie in [0, 1]. The rates
    and weights (equal by default) are fixed before the data. The risk that is bounded moves with
    n, so take no running minimum.

    Parameters
    ----------
    avg_loss : float
        The learner's mean loss over the n rounds.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.
    rates : array
        The rates s to choose among.
    weights : array, optional
        Each rate's share of delta.

    Examples
    --------
    >>> round(olsim.bounds.online_to_batch_anytime(0.01, n=1000, delta=0.05), 4)
    0.0247
    """
    avg_loss, n = check.risk("avg_loss", avg_loss), check.count("n", n)
    grid = check.vector("rates", rates, check.SMALLEST_SCALE, check.LARGEST_SCALE).tolist()
    priced = _priced(grid, weights, delta)
    return up_to_one(min(math.expm1(-s * avg_loss - c / n) / math.expm1(-s) for s, c in priced))


def online_to_batch_bernstein(
    avg_loss: float,
    spread: float,
    n: int,
    delta: float,
    *,
    rates: ArrayLike = VARIANCE_RATES,
    weights: ArrayLike | None = None,
) -> float:
    """As `online_to_batch_anytime`, but tight for losses that vary little. Rates lie in (0, 1).

    avg_loss + the least (psi(s) spread + ln(1/(pi delta))/n)/s, with psi(s) = -ln(1 - s) - s.
    Howard et al. 2021. This is a separate event: taking the better of the two splits delta.

    Parameters
    ----------
    avg_loss : float
        The learner's mean loss over the n rounds.
    spread : float
        The mean of (loss_k - c_k)^2, where each guess c_k in [0, 1] is made before round k.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.
    rates : array
        The rates s to choose among.
    weights : array, optional
        Each rate's share of delta.

    Examples
    --------
    >>> round(olsim.bounds.online_to_batch_bernstein(0.3, spread=0.01, n=1000, delta=0.05), 4)
    0.3151
    """
    avg_loss, spread = check.risk("avg_loss", avg_loss), check.unit("spread", spread)
    n, priced = check.count("n", n), _priced(check.variance_rates(rates), weights, delta)
    return up_to_one(avg_loss + min((psi(s) * spread + cost / n) / s for s, cost in priced))


def online_to_pac(emp_risk: float, regret_bound: float, n: int, delta: float) -> float:
    """emp_risk + regret_bound/n + sqrt(ln(1/delta)/(2n)): the Gibbs risk, clipped to 1.

    Lugosi & Neu 2023. Losses lie in [0, 1]. `regret_bound` is a proven bound on the regret, to the
    posterior, of a learner fixed beforehand whose costs are risk(h) - loss(h, z_t). Those costs
    need the true risk, so a measured regret will not do: see `online_to_pac_regret`.

    Parameters
    ----------
    emp_risk : float
        The posterior's mean loss on the sample.
    regret_bound : float
        The proven bound on that regret.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.

    Examples
    --------
    >>> round(olsim.bounds.online_to_pac(0.1, regret_bound=100, n=1000, delta=0.05), 4)
    0.2387
    """
    emp_risk, n = check.risk("emp_risk", emp_risk), check.count("n", n)
    slack = _slack(n, check.open_unit("delta", delta))
    return up_to_one(emp_risk + check.non_negative("regret_bound", regret_bound) / n + slack)


def online_to_pac_regret(kl: float, n: int, eta: float) -> float:
    """kl/eta + eta n/2: the regret of exponential weights from the prior, for costs in [-1, 1].

    Lugosi & Neu 2023. The prior and `eta` are fixed before the data.

    Parameters
    ----------
    kl : float
        KL(posterior || prior).
    n : int
        The number of examples.
    eta : float
        The learning rate.

    Examples
    --------
    >>> round(olsim.bounds.online_to_pac_regret(kl=5, n=1000, eta=0.1), 4)
    100.0
    """
    eta = check.scale("eta", eta)
    return up(check.non_negative("kl", kl) / eta + eta * check.count("n", n) / 2)


def _slack(n: int, delta: float, events: int = 1) -> float:
    return math.sqrt((math.log(events) - math.log(delta)) / (2 * n))


def _priced(
    rates: list[float], weights: ArrayLike | None, delta: float
) -> list[tuple[float, float]]:
    """Each rate with ln(1/(weight delta)), the price of its share of delta."""
    cost = -math.log(check.open_unit("delta", delta))
    if weights is None:
        return [(rate, cost + math.log(len(rates))) for rate in rates]
    shares = check.masses("weights", weights).tolist()
    if len(shares) != len(rates) or min(shares) == 0:
        raise check.refusal("weights", f"{len(rates)} positive numbers, one a rate", shares)
    return [(rate, cost - math.log(share)) for rate, share in zip(rates, shares, strict=True)]
