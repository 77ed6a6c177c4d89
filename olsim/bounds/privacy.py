"""Differential privacy: noise levels, privacy budgets, and the generalisation that follows.

Neighbouring samples differ in one example. `privacy_delta` is the delta of (epsilon, delta)
privacy, while `delta` is the chance that a bound fails. `rho` is that of zero-concentrated privacy
(zCDP). Pseudo-random floating-point noise simulates privacy and does not provide it.
"""

import math

from olsim.bounds import arguments as check
from olsim.bounds.divergences import kl_inverse
from olsim.bounds.pac_bayesian import kl_budget
from olsim.bounds.rounding import up, up_to_one


def dp_zcdp_epsilon(rho: float, privacy_delta: float) -> float:
    """rho + 2 sqrt(rho ln(1/privacy_delta)): the epsilon that rho-zCDP implies.

    Bun & Steinke 2016.

    Parameters
    ----------
    rho : float
        The zCDP parameter.
    privacy_delta : float
        The delta of (epsilon, delta) privacy.

    Examples
    --------
    >>> round(olsim.bounds.dp_zcdp_epsilon(0.5, privacy_delta=1e-6), 4)
    5.7565
    """
    rho = check.non_negative("rho", rho)
    cost = -math.log(check.open_unit("privacy_delta", privacy_delta))
    return up(rho + 2 * math.sqrt(rho) * math.sqrt(cost))


def dp_output_sensitivity(radius: float, lam: float, n: int, tolerance: float) -> float:
    """2 radius/(lam n) + 2 tolerance/lam: how far one example moves regularised logistic weights.

    Chaudhuri, Monteleoni & Sarwate 2011, for the problem of `stability_logistic_beta`.

    Parameters
    ----------
    radius : float
        A limit on the norm of every possible x.
    lam : float
        The weight of the L2 penalty.
    n : int
        The number of examples.
    tolerance : float
        A gradient norm, fixed beforehand, that the solver reaches on every sample.

    Examples
    --------
    >>> round(olsim.bounds.dp_output_sensitivity(1, lam=0.1, n=1000, tolerance=1e-5), 4)
    0.0202
    """
    pull = check.scale("radius", radius) / check.count("n", n)
    return up(2 * (pull + check.non_negative("tolerance", tolerance)) / check.scale("lam", lam))


def dp_output_gamma_scale(sensitivity: float, epsilon: float) -> float:
    """sensitivity/epsilon: the scale of noise that makes an output in d dimensions private.

    Chaudhuri, Monteleoni & Sarwate 2011. The noise has a uniform direction and a norm drawn from
    Gamma(shape d, this scale). It is not the scale of Laplace noise on each coordinate.

    Parameters
    ----------
    sensitivity : float
        How far one example can move the output, in Euclidean norm.
    epsilon : float
        The pure privacy.

    Examples
    --------
    >>> round(olsim.bounds.dp_output_gamma_scale(0.02, epsilon=0.5), 4)
    0.04
    """
    return up(check.scale("sensitivity", sensitivity) / check.scale("epsilon", epsilon))


def dp_output_gaussian_std(sensitivity: float, epsilon: float, privacy_delta: float) -> float:
    """sensitivity sqrt(2 ln(1.25/privacy_delta))/epsilon: the Gaussian mechanism's deviation.

    Dwork & Roth 2014. It needs epsilon < 1, and a Euclidean sensitivity.

    Parameters
    ----------
    sensitivity : float
        How far one example can move the output, in Euclidean norm.
    epsilon : float
        The epsilon of (epsilon, delta) privacy.
    privacy_delta : float
        The delta of (epsilon, delta) privacy.

    Examples
    --------
    >>> round(olsim.bounds.dp_output_gaussian_std(0.02, epsilon=0.5, privacy_delta=1e-6), 4)
    0.212
    """
    scale = dp_output_gamma_scale(sensitivity, check.open_unit("epsilon", epsilon))
    cost = math.log(1.25) - math.log(check.open_unit("privacy_delta", privacy_delta))
    return up(scale * math.sqrt(2 * cost))


def dp_gibbs_epsilon(tau: float, n: int) -> float:
    """2 tau/n: the pure privacy of one draw from prior * exp(-tau * empirical risk).

    McSherry & Talwar 2007. Losses lie in [0, 1], and tau is fixed before the data. Draws add up.

    Parameters
    ----------
    tau : float
        The inverse temperature.
    n : int
        The number of examples.

    Examples
    --------
    >>> round(olsim.bounds.dp_gibbs_epsilon(50, n=1000), 4)
    0.1
    """
    return up(2 * check.non_negative("tau", tau) / check.count("n", n))


def dp_gibbs_beta(tau: float, n: int) -> float:
    """tau/(2n): the replace-one stability of that posterior's Gibbs loss.

    One example moves the log density within a range of 2 tau/n, and so the posterior by at most a
    quarter of that in total variation. Assumptions as for `dp_gibbs_epsilon`.

    Parameters
    ----------
    tau : float
        The inverse temperature.
    n : int
        The number of examples.

    Examples
    --------
    >>> round(olsim.bounds.dp_gibbs_beta(50, n=1000), 4)
    0.025
    """
    return dp_gibbs_epsilon(tau, n) / 4


def dp_expected_gap(epsilon: float, privacy_delta: float = 0.0) -> float:
    """exp(epsilon) - 1 + privacy_delta: a private learner's expected gap, clipped to 1.

    Dwork et al. 2015. Losses lie in [0, 1]. This is a mean over samples, not a certificate.

    Parameters
    ----------
    epsilon : float
        The epsilon of (epsilon, delta) privacy.
    privacy_delta : float
        The delta of (epsilon, delta) privacy.

    Examples
    --------
    >>> round(olsim.bounds.dp_expected_gap(0.1), 4)
    0.1052
    """
    growth = math.expm1(min(1.0, check.non_negative("epsilon", epsilon)))
    return up_to_one(growth + check.unit("privacy_delta", privacy_delta))


def dp_generalisation(emp_risk: float, epsilon: float, n: int, delta: float) -> float:
    """kl_inverse(emp_risk, I + ln(2/delta)/n): the risk of a purely private learner's output.

    I = epsilon^2/2 + epsilon sqrt(ln(4/delta)/(2n)) bounds the max-information per example (Dwork
    et al. 2015). Losses lie in [0, 1], the examples are i.i.d., and the privacy has no delta.

    Parameters
    ----------
    emp_risk : float
        The mean loss on the sample.
    epsilon : float
        The pure privacy.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.

    Examples
    --------
    >>> round(olsim.bounds.dp_generalisation(0.1, epsilon=0.1, n=1000, delta=0.05), 4)
    0.156
    """
    emp_risk = check.risk("emp_risk", emp_risk)
    n, delta = check.count("n", n), check.open_unit("delta", delta)
    budget = _information(epsilon, n, delta) + (math.log(2) - math.log(delta)) / n
    return kl_inverse(emp_risk, up(budget))


def dp_pac_bayes(emp_risk: float, kl: float, epsilon: float, n: int, delta: float) -> float:
    """kl_inverse(emp_risk, (kl + ln(4 sqrt(n)/delta))/n + I): the Gibbs risk, from a private prior.

    Dziugaite & Roy 2018. The prior may be chosen on the same n examples, with pure
    epsilon-privacy. I and the other assumptions are those of `dp_generalisation`.

    Parameters
    ----------
    emp_risk : float
        The posterior's mean loss on the sample.
    kl : float
        KL(posterior || prior).
    epsilon : float
        The pure privacy of the prior.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.

    Examples
    --------
    >>> round(olsim.bounds.dp_pac_bayes(0.1, kl=5, epsilon=0.1, n=1000, delta=0.05), 4)
    0.1753
    """
    emp_risk, kl = check.risk("emp_risk", emp_risk), check.non_negative("kl", kl)
    n, delta = check.count("n", n), check.open_unit("delta", delta)
    budget = kl_budget(kl, n, delta, events=2) + _information(epsilon, n, delta)
    return kl_inverse(emp_risk, up(budget))


def dp_hedge_std(experts: int, rounds: int, rho: float) -> float:
    """sqrt(experts k/(2 rho)): the noise on each coordinate of each node of Hedge's tree of sums.

    After Agarwal & Singh 2017. The tree has k = floor(log2 rounds) + 1 levels, and costs lie in
    [0, 1]. Hedge on its prefix sums is then rho-zCDP in one round's costs.

    Parameters
    ----------
    experts : int
        Their number, d.
    rounds : int
        The horizon.
    rho : float
        The zCDP parameter.

    Examples
    --------
    >>> round(olsim.bounds.dp_hedge_std(experts=10, rounds=1000, rho=0.5), 4)
    10.0
    """
    experts, levels = check.count("experts", experts), check.count("rounds", rounds).bit_length()
    return up(math.sqrt(experts * levels / (2 * check.scale("rho", rho))))


def dp_hedge_regret(experts: int, rounds: int, eta: float, rho: float) -> float:
    """ln(d)/eta + eta rounds/8 + k sqrt(d ln(d)/rho): the expected regret with d experts.

    For the learner of `dp_hedge_std`, with every prefix sum padded to k noise terms. The costs are
    fixed in advance, so an adaptive adversary voids it.

    Parameters
    ----------
    experts : int
        Their number, d.
    rounds : int
        The horizon.
    eta : float
        The learning rate.
    rho : float
        The zCDP parameter.

    Examples
    --------
    >>> round(olsim.bounds.dp_hedge_regret(experts=10, rounds=1000, eta=0.1, rho=0.5), 4)
    103.3873
    """
    d, rounds = check.count("experts", experts), check.count("rounds", rounds)
    eta, rho = check.scale("eta", eta), check.scale("rho", rho)
    noise = rounds.bit_length() * math.sqrt(d * math.log(d) / rho)
    return up(math.log(d) / eta + eta * rounds / 8 + noise)


def dp_hedge_sampled_rho(rounds: int, eta: float) -> float:
    """rounds eta^2/2: the zCDP of plain Hedge that releases only one sampled expert a round.

    Each round is an exponential mechanism of range 2 eta, for costs in [0, 1].

    Parameters
    ----------
    rounds : int
        The horizon.
    eta : float
        The learning rate.

    Examples
    --------
    >>> round(olsim.bounds.dp_hedge_sampled_rho(rounds=1000, eta=0.1), 4)
    5.0
    """
    return up(check.count("rounds", rounds) * check.scale("eta", eta) ** 2 / 2)


def _information(epsilon: float, n: int, delta: float) -> float:
    epsilon = check.non_negative("epsilon", epsilon)
    return epsilon * (epsilon / 2 + math.sqrt((math.log(4) - math.log(delta)) / (2 * n)))
