"""Bounds from uniform stability, for logistic regression on the rows of a match."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from olsim import bounds
from olsim.certify import criteria, kernels
from olsim.certify.arrays import PlainArrays
from olsim.certify.case import Case, Finding, paying_for
from olsim.certify.logistic import Solution, descend, minimisers

# The ramp's margins, as shares of the largest score that a minimiser can have.
_MARGINS = 2.0 ** -np.arange(1.0, 9)
_MEASURED = "measured_beta_lower_estimate"
_NUMPY = PlainArrays()


def limits_of(case: Case) -> tuple[float, float]:
    lam = case.problem.options.lambda_
    assert lam is not None
    return case.problem.feature_norm, lam


def radius_assumption(case: Case) -> str:
    radius, lam = limits_of(case)
    return (
        f"Every possible row has a norm of at most {radius:.6g}. That and lambda = {lam:g} were "
        "fixed before the rows were seen."
    )


def _logistic_within(reach: float) -> criteria.Criterion:
    low, high = np.logaddexp(0, [-reach, reach]).tolist()
    return criteria.Criterion("logistic", low, high, criteria.logistic)


def _mean_losses(case: Case, points: Any, measure: kernels.Measure, grid: int = 1) -> np.ndarray:
    windows = [(0, size) for size in case.problem.sizes]
    return kernels.mean_losses(case.arrays, case.sample, points, windows, measure, grid)


def _terms(empirical: float, beta: float, exact: float, inexact: float = 0.0) -> dict[str, float]:
    terms = {"empirical": empirical, "beta": beta, "deviation": exact - empirical - beta}
    return terms | ({"inexact solver": inexact} if inexact else {})


@dataclass(frozen=True)
class _Swap:
    """The scores of a few rows before and after one swap. Each is off by at most `error`."""

    before: np.ndarray
    after: np.ndarray
    error: float

    def effect(self, loss: Callable[[np.ndarray, float], Any], slope: float) -> float:
        """No more than the largest change in the loss of the exact minimisers."""
        change = max(np.abs(loss(self.after, y) - loss(self.before, y)).max() for y in (-1.0, 1.0))
        return max(float(change) - slope * self.error, 0.0)


def _swaps(case: Case) -> list[_Swap]:
    """Replaces one early row by the longest row in its direction, with the other label."""
    (radius, lam), sizes = limits_of(case), case.problem.sizes
    solutions = minimisers(case, sizes)
    rows, labels = case.sample.head(min(sizes[0], 1000))
    points = np.array([solution.point for solution in solutions])
    i = int((kernels.norms_of(rows) * _NUMPY.sigmoid(-labels * (rows @ points[-1]))).argmax())
    old = labels[i] * (rows[i : i + 1].toarray() if hasattr(rows, "nnz") else rows[i : i + 1])[0]
    new = -old * radius / np.linalg.norm(old) if old.any() else radius * np.eye(1, len(old))[0]

    def correction(here: np.ndarray, which: np.ndarray) -> np.ndarray:
        pulls = [np.outer(_NUMPY.sigmoid(-here @ row), row) for row in (old, new)]
        return (pulls[0] - pulls[1]) / np.array(sizes)[which, None]

    # At a minimiser the rest of the gradient vanishes, so the first step needs no pass.
    start = points - correction(points, np.arange(len(sizes))) / (lam + radius**2 / 4)
    swaps, others = [], descend(case, np.array(sizes), start, correction)
    for one, other in zip(solutions, others, strict=True):
        move = other.point - one.point
        probes = np.array([old, new, radius * move / max(np.linalg.norm(move), 1e-300)])
        error = radius * (one.gradient_norm + other.gradient_norm) / lam
        swaps.append(_Swap(probes @ one.point, probes @ other.point, error))
    return swaps


def _solved(case: Case) -> tuple[list[Solution], list[_Swap]]:
    return minimisers(case, case.problem.sizes), case.kept("swaps", lambda: _swaps(case))


def logistic(case: Case, delta: float) -> Iterator[Finding]:
    (radius, lam), (solutions, swaps) = limits_of(case), _solved(case)
    reach = bounds.stability_logistic_range(radius, lam)
    points = [solution.point for solution in solutions]
    risks = _mean_losses(case, points, kernels.plain(_logistic_within(reach)))[:, 0].tolist()
    for n, solution, risk, swap in zip(case.problem.sizes, solutions, risks, swaps, strict=True):
        beta = bounds.stability_logistic_beta(radius, lam, n)
        exact = bounds.stability(risk * (1 + criteria.ROUNDING), beta, n, delta, reach)
        inexact = bounds.stability_inexact_cost(radius, lam, solution.gradient_norm)
        plain_beta = bounds.stability_logistic_beta(radius, lam, n, sharp=False)
        yield Finding(
            predictor=case.linear(case.minimiser(n), solution.point),
            criterion=_logistic_within(reach + inexact),
            size=n,
            n=n,
            empirical=risk,
            bound=exact + inexact,
            device=case.arrays.device,
            terms=_terms(risk, beta, exact, inexact),
            details={
                "beta": beta,
                _MEASURED: swap.effect(lambda s, y: criteria.logistic(_NUMPY, s, y), 1.0),
                "loss_range": reach,
                "gradient_norm": solution.gradient_norm,
                "unsharpened_gap": bounds.stability(0, plain_beta, n, delta, radius**2 / (2 * lam)),
            },
            assumptions=[radius_assumption(case)],
        )


def ramp(case: Case, delta: float) -> Iterator[Finding]:
    """The ramp loss is never below the 0-1 loss, so its bound is one on the error rate."""
    (radius, lam), (solutions, swaps) = limits_of(case), _solved(case)
    margins = _MARGINS * bounds.stability_logistic_range(radius, lam)
    share = bounds.split_delta(delta, len(margins))

    def measure(scores: Any, block: kernels.Block) -> Any:
        return criteria.ramp(
            block.arrays, scores, block.targets, block.arrays.put(margins[:, None])
        )

    grid = _mean_losses(case, [solution.point for solution in solutions], measure, len(margins))
    for n, solution, risks, swap in zip(case.problem.sizes, solutions, grid, swaps, strict=True):
        tried = []
        for margin, risk in zip(margins.tolist(), risks.tolist(), strict=True):
            beta = bounds.stability_ramp_beta(radius, lam, n, margin)
            exact = bounds.stability(risk + criteria.ROUNDING, beta, n, share, 1.0)
            cost = bounds.stability_inexact_cost(radius, lam, solution.gradient_norm, margin=margin)
            tried.append((exact + cost, margin, _terms(risk, beta, exact, cost)))
        bound, margin, terms = min(tried, key=lambda each: each[0])
        measured = swap.effect(functools.partial(criteria.ramp, _NUMPY, margin=margin), 1 / margin)
        yield Finding(
            predictor=case.linear(case.minimiser(n), solution.point),
            criterion=criteria.MARGIN_ERROR,
            size=n,
            n=n,
            empirical=terms["empirical"],
            bound=bound,
            device=case.arrays.device,
            ledger=paying_for(len(margins), "margins", delta),
            terms=terms,
            details={"beta": terms["beta"], _MEASURED: measured, "margin": margin},
            assumptions=[radius_assumption(case), "The empirical risk is the ramp loss."],
        )


def descent(case: Case, delta: float) -> Iterator[Finding]:
    """Projected descent over consecutive batches, in the same order in every epoch.

    The steps sum to at most 1/lambda, and the ball is the one that holds every minimiser.
    """
    (radius, lam), options = limits_of(case), case.problem.options
    sizes = np.array(case.problem.sizes)
    batches, smoothness = min(options.batches, int(sizes[0])), radius**2 / 4
    step = min(1 / (lam * options.epochs * batches), 1 / smoothness)
    ball, points = (
        bounds.stability_logistic_norm(radius, lam),
        np.zeros((len(sizes), case.sample.width)),
    )
    for batch in list(range(batches)) * options.epochs:
        windows = np.column_stack([sizes * batch // batches, sizes * (batch + 1) // batches])
        points -= step * kernels.logistic_gradients(case.arrays, case.sample, points, windows)
        points *= ball / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), ball)
    reach = bounds.stability_logistic_range(radius, lam)
    criterion, lipschitz = _logistic_within(reach), radius / (1 + math.exp(-reach))
    risks = _mean_losses(case, points, kernels.plain(criterion))[:, 0].tolist()
    for n, point, risk in zip(sizes.tolist(), points, risks, strict=True):
        # A row is in one batch an epoch, and no batch is smaller than n // batches.
        steps = [step] * options.epochs
        beta = bounds.stability_descent_beta(lipschitz, smoothness, steps, n // batches)
        bound = bounds.stability(risk * (1 + criteria.ROUNDING), beta, n, delta, reach)
        descended = f"{options.epochs * batches:,} steps of projected gradient descent"
        description = f"the result of {descended} on the logistic loss of {case.first(n, 'rows')}"
        yield Finding(
            predictor=case.linear(description, point),
            criterion=criterion,
            size=n,
            n=n,
            empirical=risk,
            bound=bound,
            device=case.arrays.device,
            terms=_terms(risk, beta, bound),
            details={"beta": beta, "step": step, "steps": options.epochs * batches, "ball": ball},
            assumptions=[radius_assumption(case), "The order and size of the steps are preset."],
        )
