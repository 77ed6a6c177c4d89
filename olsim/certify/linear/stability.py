"""Bounds from uniform stability, for logistic regression on the rows of a match."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from olsim import bounds
from olsim.certify.builder import union_ledger
from olsim.certify.linear.logistic import Solution, descend, minimisers
from olsim.certify.matches.inputs import CertificationInput, RiskBound
from olsim.certify.passes import criteria, kernels
from olsim.certify.passes.arrays import Array, norms_of
from olsim.certify.passes.sample import dense

# The ramp's margins, as shares of the largest score that a minimiser can have.
_MARGINS = 2.0 ** -np.arange(1.0, 9)
_MEASURED = "measured_beta_lower_estimate"


def limits_of(given: CertificationInput) -> tuple[float, float]:
    lam = given.problem.options.lambda_
    assert lam is not None
    return given.problem.feature_norm, lam


def radius_assumption(given: CertificationInput) -> str:
    radius, lam = limits_of(given)
    return (
        f"Every possible row has a norm of at most {radius:.6g}. That and lambda = {lam:g} were "
        "fixed before the rows were seen."
    )


def _logistic_within(reach: float) -> criteria.Criterion:
    low, high = np.logaddexp(0, [-reach, reach]).tolist()
    return criteria.Criterion("logistic", low, high, criteria.logistic)


def _mean_losses(
    given: CertificationInput, points: ArrayLike, measure: kernels.Measure, grid: int = 1
) -> np.ndarray:
    windows = [(0, size) for size in given.problem.sizes]
    return kernels.mean_losses(given.arrays, given.sample, points, windows, measure, grid)


def _terms(empirical: float, beta: float, exact: float, inexact: float = 0.0) -> dict[str, float]:
    terms = {"empirical": empirical, "beta": beta, "deviation": exact - empirical - beta}
    return terms | ({"inexact solver": inexact} if inexact else {})


@dataclass(frozen=True)
class _Swap:
    """The scores of a few rows before and after one swap. Each is off by at most `error`."""

    before: np.ndarray
    after: np.ndarray
    error: float

    def effect(self, criterion: criteria.Criterion, slope: float) -> float:
        """No more than the largest change in the loss of the exact minimisers."""
        loss, labels = criterion.on_cpu, np.array([[-1.0], [1.0]])
        change = np.abs(loss(self.after, labels) - loss(self.before, labels)).max()
        return max(float(change) - slope * self.error, 0.0)


def _swaps(given: CertificationInput) -> list[_Swap]:
    """Replaces one early row by the longest row in its direction, with the other label."""
    from scipy.special import expit

    (radius, lam), sizes = limits_of(given), given.problem.sizes
    solutions = minimisers(given, sizes)
    rows, labels = given.sample.head(min(sizes[0], 1000))
    points = np.array([solution.point for solution in solutions])
    i = int((norms_of(rows) * expit(-labels * (rows @ points[-1]))).argmax())
    old = labels[i] * dense(rows[i : i + 1])[0]
    new = -old * radius / np.linalg.norm(old) if old.any() else radius * np.eye(1, len(old))[0]

    def correction(here: np.ndarray, which: np.ndarray) -> np.ndarray:
        pulls = [np.outer(expit(-here @ row), row) for row in (old, new)]
        return (pulls[0] - pulls[1]) / np.array(sizes)[which, None]

    # At a minimiser the rest of the gradient vanishes, so the first step needs no pass.
    start = points - correction(points, np.arange(len(sizes))) / (lam + radius**2 / 4)
    swaps, others = [], descend(given, np.array(sizes), start, correction)
    for one, other in zip(solutions, others, strict=True):
        move = other.point - one.point
        probes = np.array([old, new, radius * move / max(np.linalg.norm(move), 1e-300)])
        error = radius * (one.gradient_norm + other.gradient_norm) / lam
        swaps.append(_Swap(probes @ one.point, probes @ other.point, error))
    return swaps


def _solved(given: CertificationInput) -> tuple[list[Solution], list[_Swap]]:
    return minimisers(given, given.problem.sizes), given.cached("swaps", lambda: _swaps(given))


def logistic(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    (radius, lam), (solutions, swaps) = limits_of(given), _solved(given)
    reach = bounds.stability_logistic_range(radius, lam)
    points = [solution.point for solution in solutions]
    risks = _mean_losses(given, points, kernels.plain(_logistic_within(reach)))[:, 0].tolist()
    for n, solution, risk, swap in zip(given.problem.sizes, solutions, risks, swaps, strict=True):
        beta = bounds.stability_logistic_beta(radius, lam, n)
        exact = bounds.stability(risk * (1 + criteria.ROUNDING), beta, n, delta, reach)
        inexact = bounds.stability_inexact_cost(radius, lam, solution.gradient_norm)
        plain_beta = bounds.stability_logistic_beta(radius, lam, n, sharp=False)
        yield RiskBound(
            predictor=given.linear(given.minimiser(n), solution.point),
            criterion=_logistic_within(reach + inexact),
            size=n,
            n=n,
            empirical=risk,
            bound=exact + inexact,
            device=given.arrays.device,
            terms=_terms(risk, beta, exact, inexact),
            details={
                "beta": beta,
                _MEASURED: swap.effect(_logistic_within(reach), 1.0),
                "loss_range": reach,
                "gradient_norm": solution.gradient_norm,
                "unsharpened_gap": bounds.stability(0, plain_beta, n, delta, radius**2 / (2 * lam)),
            },
            assumptions=[radius_assumption(given)],
        )


def ramp(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    """The ramp loss is never below the 0-1 loss, so its bound is one on the error rate."""
    (radius, lam), (solutions, swaps) = limits_of(given), _solved(given)
    margins = _MARGINS * bounds.stability_logistic_range(radius, lam)
    share = bounds.split_delta(delta, len(margins))
    placed = given.arrays.put(margins[:, None])

    def measure(scores: Array, block: kernels.Block) -> Array:
        return criteria.ramp(block.arrays, scores, block.targets, placed)

    grid = _mean_losses(given, [solution.point for solution in solutions], measure, len(margins))
    for n, solution, risks, swap in zip(given.problem.sizes, solutions, grid, swaps, strict=True):
        tried = []
        for margin, risk in zip(margins.tolist(), risks.tolist(), strict=True):
            beta = bounds.stability_ramp_beta(radius, lam, n, margin)
            exact = bounds.stability(risk + criteria.ROUNDING, beta, n, share, 1.0)
            cost = bounds.stability_inexact_cost(radius, lam, solution.gradient_norm, margin=margin)
            tried.append((exact + cost, margin, _terms(risk, beta, exact, cost)))
        bound, margin, terms = min(tried, key=lambda each: each[0])
        losses = functools.partial(criteria.ramp, margin=margin)
        measured = swap.effect(criteria.Criterion("ramp", 0.0, 1.0, losses), 1 / margin)
        yield RiskBound(
            predictor=given.linear(given.minimiser(n), solution.point),
            criterion=criteria.MARGIN_ERROR,
            size=n,
            n=n,
            empirical=terms["empirical"],
            bound=bound,
            device=given.arrays.device,
            ledger=union_ledger(len(margins), "margins", delta),
            terms=terms,
            details={"beta": terms["beta"], _MEASURED: measured, "margin": margin},
            assumptions=[radius_assumption(given), "The empirical risk is the ramp loss."],
        )


def descent(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    """Projected descent over consecutive batches, in the same order in every epoch.

    The steps sum to at most 1/lambda, and the ball is the one that holds every minimiser.
    """
    (radius, lam), options = limits_of(given), given.problem.options
    sizes = np.array(given.problem.sizes)
    batches, smoothness = min(options.batches, int(sizes[0])), radius**2 / 4
    step = min(1 / (lam * options.epochs * batches), 1 / smoothness)
    ball, points = (
        bounds.stability_logistic_norm(radius, lam),
        np.zeros((len(sizes), given.sample.width)),
    )
    for batch in list(range(batches)) * options.epochs:
        windows = np.column_stack([sizes * batch // batches, sizes * (batch + 1) // batches])
        points -= step * kernels.logistic_gradients(given.arrays, given.sample, points, windows)
        points *= ball / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), ball)
    reach = bounds.stability_logistic_range(radius, lam)
    criterion, lipschitz = _logistic_within(reach), radius / (1 + math.exp(-reach))
    risks = _mean_losses(given, points, kernels.plain(criterion))[:, 0].tolist()
    for n, point, risk in zip(sizes.tolist(), points, risks, strict=True):
        # A row is in one batch an epoch, and no batch is smaller than n // batches.
        steps = [step] * options.epochs
        beta = bounds.stability_descent_beta(lipschitz, smoothness, steps, n // batches)
        bound = bounds.stability(risk * (1 + criteria.ROUNDING), beta, n, delta, reach)
        descended = f"{options.epochs * batches:,} steps of projected gradient descent"
        description = f"the result of {descended} on the logistic loss of {given.first(n, 'rows')}"
        yield RiskBound(
            predictor=given.linear(description, point),
            criterion=criterion,
            size=n,
            n=n,
            empirical=risk,
            bound=bound,
            device=given.arrays.device,
            terms=_terms(risk, beta, bound),
            details={"beta": beta, "step": step, "steps": options.epochs * batches, "ball": ball},
            assumptions=[radius_assumption(given), "The order and size of the steps are preset."],
        )
