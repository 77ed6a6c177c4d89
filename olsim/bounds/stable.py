"""Uniform stability: the bound, and the stability of regularised and iterative learners.

An algorithm is beta-stable if replacing one example changes its loss at any point by at most beta,
for every sample. The logistic functions concern the minimiser of
mean ln(1 + exp(-y <w, x>)) + (lam/2) |w|^2 where |x| <= radius. Both numbers are fixed before the
data. An unpenalised intercept, or a scaling fitted on the sample, voids them.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from olsim.bounds import arguments as check
from olsim.bounds.rounding import up
from olsim.errors import InputError

_FORMS = {"replace-one": 1, "remove-one": 2}
# Just above the largest m sigmoid(-m), which bounds lam |w|^2 at the minimiser.
_LARGEST_PULL = 0.2785


def stability(
    emp_risk: float,
    beta: float,
    n: int,
    delta: float,
    loss_range: float,
    *,
    form: str = "replace-one",
) -> float:
    """emp_risk + beta + (2n beta + loss_range) sqrt(ln(1/delta)/(2n)). Not clipped.

    Mohri, Rostamizadeh & Talwalkar 2018, theorem 14.2. The algorithm is deterministic, the n
    examples are i.i.d., and the losses of all its outputs lie in one interval of width
    `loss_range`. With the form `remove-one`, beta bounds the effect of deleting an example and
    counts twice (Bousquet & Elisseeff 2002, theorem 12). A measured beta certifies nothing.

    Parameters
    ----------
    emp_risk : float
        The mean loss on the sample.
    beta : float
        The algorithm's proven stability.
    n : int
        The number of examples.
    delta : float
        The chance that the bound is false.
    loss_range : float
        The width of the interval that holds every loss.
    form : str
        "replace-one" or "remove-one".

    Examples
    --------
    >>> round(olsim.bounds.stability(0.1, beta=0.001, n=1000, delta=0.05, loss_range=1), 4)
    0.2171
    """
    emp_risk, n = check.finite("emp_risk", emp_risk), check.count("n", n)
    beta = check.non_negative("beta", beta) * _FORMS[check.choice("form", form, _FORMS)]
    slack = math.sqrt(-math.log(check.open_unit("delta", delta)) / (2 * n))
    return up(emp_risk + up(beta + (2 * n * beta + check.scale("loss_range", loss_range)) * slack))


def stability_logistic_norm(radius: float, lam: float) -> float:
    """W = min(radius/(2 lam), sqrt(0.2785/lam)): the largest norm of the logistic minimiser.

    At the minimiser, lam |w|^2 is the mean of m sigmoid(-m) over the margins m.

    Parameters
    ----------
    radius : float
        A limit on the norm of every possible x.
    lam : float
        The weight of the L2 penalty.

    Examples
    --------
    >>> round(olsim.bounds.stability_logistic_norm(radius=1, lam=0.1), 4)
    1.6688
    """
    radius, lam = check.scale("radius", radius), check.scale("lam", lam)
    return up(min(radius / (2 * lam), math.sqrt(_LARGEST_PULL / lam)))


def stability_logistic_range(radius: float, lam: float) -> float:
    """radius W: the width of the interval that holds the logistic minimiser's losses.

    The interval starts at ln(1 + exp(-radius W)), not at 0.

    Parameters
    ----------
    radius : float
        A limit on the norm of every possible x.
    lam : float
        The weight of the L2 penalty.

    Examples
    --------
    >>> round(olsim.bounds.stability_logistic_range(radius=2, lam=0.1), 4)
    3.3377
    """
    return up(check.scale("radius", radius) * stability_logistic_norm(radius, lam))


def stability_logistic_beta(radius: float, lam: float, n: int, *, sharp: bool = True) -> float:
    """2 radius^2/(lam n): the stability of the exact logistic minimiser, in the logistic loss.

    Mohri, Rostamizadeh & Talwalkar 2018, proposition 14.4. `sharp` multiplies it by
    sigmoid(radius W)^2, as the loss is no steeper where a minimiser can lie. The empirical risk
    omits the penalty. scikit-learn's C is 1/(lam n).

    Parameters
    ----------
    radius : float
        A limit on the norm of every possible x.
    lam : float
        The weight of the L2 penalty.
    n : int
        The number of examples.
    sharp : bool
        Whether to use the loss's slope where a minimiser can lie, in place of 1.

    Examples
    --------
    >>> round(olsim.bounds.stability_logistic_beta(radius=1, lam=0.1, n=1000), 4)
    0.0142
    """
    return up(_score_shift(radius, lam, n) * (_steepest(radius, lam) ** 2 if sharp else 1))


def stability_ramp_beta(
    radius: float, lam: float, n: int, margin: float, *, sharp: bool = True
) -> float:
    """2 radius^2/(lam n margin): the stability of the exact logistic minimiser, in the ramp loss.

    The ramp min(1, max(0, 1 - y <w, x>/margin)) has range 1 and bounds the 0-1 loss. `margin` is
    fixed before the data. `sharp` multiplies by sigmoid(radius W) once: the ramp is no flatter.

    Parameters
    ----------
    radius : float
        A limit on the norm of every possible x.
    lam : float
        The weight of the L2 penalty.
    n : int
        The number of examples.
    margin : float
        The width of the ramp.
    sharp : bool
        Whether to use the loss's slope where a minimiser can lie, in place of 1.

    Examples
    --------
    >>> round(olsim.bounds.stability_ramp_beta(radius=1, lam=0.1, n=1000, margin=0.5), 4)
    0.0337
    """
    shift = _score_shift(radius, lam, n) * (_steepest(radius, lam) if sharp else 1)
    return up(shift / check.scale("margin", margin))


def stability_inexact_cost(
    radius: float, lam: float, gradient_norm: float, *, margin: float = 1.0
) -> float:
    """2 radius gradient_norm/(lam margin): what an inexact solver adds to the final bound.

    By strong convexity the returned point is within gradient_norm/lam of the minimiser, which
    moves both its empirical and its true risk. Give `margin` for the ramp loss only. Add this to
    the bound, not to beta.

    Parameters
    ----------
    radius : float
        A limit on the norm of every possible x.
    lam : float
        The weight of the L2 penalty.
    gradient_norm : float
        Of the objective, at the point that the solver returned.
    margin : float
        The width of the ramp.

    Examples
    --------
    >>> round(olsim.bounds.stability_inexact_cost(radius=1, lam=0.1, gradient_norm=1e-4), 4)
    0.002
    """
    factor = 2 * check.scale("radius", radius) / check.scale("lam", lam)
    factor /= check.scale("margin", margin)
    return up(factor * check.non_negative("gradient_norm", gradient_norm))


def stability_descent_beta(
    lipschitz: float, smoothness: float, steps: ArrayLike, n: int, *, order: ArrayLike | None = None
) -> float:
    """The stability of gradient descent on a convex, Lipschitz and smooth loss.

    After Hardt, Recht & Singer 2016. For full batches it is 2 lipschitz^2 sum(steps)/n. If step t
    uses the one example order[t], counted from 0, it is 2 lipschitz^2 times the largest sum of
    steps that any example gets. The start, the order and the step sizes, each at most
    2/smoothness, are fixed before the data.

    Parameters
    ----------
    lipschitz : float
        A limit on the norm of the loss's gradient.
    smoothness : float
        The Lipschitz constant of that gradient.
    steps : array
        The size of each step.
    n : int
        The number of examples.
    order : array, optional
        The example of each step. By default every step uses them all.

    Examples
    --------
    >>> round(olsim.bounds.stability_descent_beta(1, smoothness=0.25, steps=[0.5] * 20, n=1000), 4)
    0.02
    """
    lipschitz, n = check.scale("lipschitz", lipschitz), check.count("n", n)
    sizes = check.vector("steps", steps, 0)
    _limit_step("steps", float(sizes.max()), 2, smoothness)
    if order is None:
        return up(2 * lipschitz**2 * math.fsum(sizes) / n)
    examples = check.vector("order", order, 0, n - 1)
    check.same_length(steps=sizes, order=examples)
    if (fractional := examples % 1 != 0).any():
        raise check.refusal("order", "whole numbers", float(examples[fractional][0]))
    _, groups, uses = np.unique(examples, return_inverse=True, return_counts=True)
    # bincount adds in sequence, so its error grows with the number of terms.
    totals = np.bincount(groups, weights=sizes) * (1 + uses * math.ulp(1))
    return up(2 * lipschitz**2 * totals.max())


def stability_sgd_gap(lipschitz: float, smoothness: float, steps: ArrayLike, n: int) -> float:
    """2 lipschitz^2 sum(steps)/n: the expected generalisation gap of SGD on uniform indices.

    Hardt, Recht & Singer 2016, under the assumptions of `stability_descent_beta`. It is a mean
    over the indices, and may not be passed to `stability`.

    Parameters
    ----------
    lipschitz : float
        A limit on the norm of the loss's gradient.
    smoothness : float
        The Lipschitz constant of that gradient.
    steps : array
        The size of each step.
    n : int
        The number of examples.

    Examples
    --------
    >>> round(olsim.bounds.stability_sgd_gap(1, smoothness=0.25, steps=[0.01] * 2000, n=1000), 4)
    0.04
    """
    return stability_descent_beta(lipschitz, smoothness, steps, n)


def stability_sgd_strong_gap(
    lipschitz: float, smoothness: float, convexity: float, step: float, n: int
) -> float:
    """2 lipschitz^2/(convexity n): as `stability_sgd_gap` for a strongly convex loss.

    Hardt, Recht & Singer 2016. Any number of steps of one size, at most 1/smoothness, each
    projected on a compact convex set on which the three constants hold.

    Parameters
    ----------
    lipschitz : float
        A limit on the norm of the loss's gradient.
    smoothness : float
        The Lipschitz constant of that gradient.
    convexity : float
        The loss's strong convexity.
    step : float
        The size of every step.
    n : int
        The number of examples.

    Examples
    --------
    >>> from olsim.bounds import stability_sgd_strong_gap
    >>> round(stability_sgd_strong_gap(1, smoothness=1, convexity=0.1, step=0.5, n=1000), 4)
    0.02
    """
    lipschitz, convexity = check.scale("lipschitz", lipschitz), check.scale("convexity", convexity)
    _limit_step("step", check.scale("step", step), 1, smoothness)
    if convexity > smoothness:
        raise check.refusal("convexity", f"at most smoothness = {smoothness:g}", convexity)
    return up(2 * lipschitz**2 / (convexity * check.count("n", n)))


def _score_shift(radius: float, lam: float, n: int) -> float:
    return 2 * check.scale("radius", radius) ** 2 / (check.scale("lam", lam) * check.count("n", n))


def _steepest(radius: float, lam: float) -> float:
    return 1 / (1 + math.exp(-stability_logistic_range(radius, lam)))


def _limit_step(name: str, step: float, factor: int, smoothness: float) -> None:
    limit = factor / check.scale("smoothness", smoothness)
    if step > limit:
        raise InputError(
            f"A step of {step:g} is above {factor}/smoothness = {limit:g}, where descent may be "
            "unstable. Use smaller steps.",
            key=name,
        )
