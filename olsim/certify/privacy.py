"""Private learners, whose privacy bounds how far they can overfit."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from olsim import bounds
from olsim.certify import finite, kernels
from olsim.certify.case import Case, Finding
from olsim.certify.criteria import MARGIN_ERROR
from olsim.certify.logistic import minimisers, tolerance
from olsim.certify.stability import limits_of, radius_assumption
from olsim.errors import InputError

_ASSUMPTIONS = (
    finite.DRAWN_ONCE,
    "Seeded floating-point noise simulates privacy and does not provide it. The empirical risk and "
    "the bound are not private.",
)


def _details(epsilon: float) -> dict[str, float]:
    return {"epsilon": epsilon, "expected_gap": bounds.dp_expected_gap(epsilon)}


def output_perturbation(case: Case, delta: float) -> Iterator[Finding]:
    (radius, lam), sizes = limits_of(case), case.problem.sizes
    epsilon, points, scales = case.problem.options.epsilon, [], []
    assert epsilon is not None
    for n, solution in zip(sizes, minimisers(case, sizes), strict=True):
        if solution.gradient_norm > tolerance(radius, n):
            raise InputError(
                "the solver missed its tolerance. Choose a larger 'lambda' beforehand."
            )
        sensitivity = bounds.dp_output_sensitivity(radius, lam, n, tolerance(radius, n))
        scales.append(bounds.dp_output_gamma_scale(sensitivity, epsilon))
        rng = case.rng(f"dp-output {n}")
        noise = rng.standard_normal(len(solution.point))
        noise *= rng.gamma(len(noise), scales[-1]) / np.linalg.norm(noise)
        points.append(solution.point + noise)
    windows, measure = [(0, n) for n in sizes], kernels.plain(MARGIN_ERROR)
    risks = kernels.mean_losses(case.arrays, case.sample, points, windows, measure)[:, 0]
    for n, point, risk, scale in zip(sizes, points, risks.tolist(), scales, strict=True):
        yield Finding(
            predictor=case.linear(
                f"{case.minimiser(n)}, with noise for epsilon = {epsilon:g}", point
            ),
            criterion=MARGIN_ERROR,
            size=n,
            n=n,
            empirical=risk,
            bound=bounds.dp_generalisation(MARGIN_ERROR.unit(risk), epsilon, n, delta),
            device=case.arrays.device,
            details=_details(epsilon) | {"noise_scale": scale},
            assumptions=[radius_assumption(case), *_ASSUMPTIONS],
        )


def exponential_mechanism(case: Case, delta: float) -> Iterator[Finding]:
    wanted = case.problem.options.epsilon
    assert wanted is not None
    for n in case.problem.sizes:
        risks, tau = finite.unit_risks(case, 0, n), wanted * n / 2
        prior = finite.uniform(risks)
        posterior = finite.Posterior("", finite.tilted(prior, risks, tau), prior, risks, 0, n)
        rows = case.first(n, "rows")
        description = f"drawn by the exponential mechanism at epsilon = {wanted:g} on {rows}"
        draw = finite.one_draw(posterior, case.rng(f"dp-gibbs {n}"), description)
        epsilon = bounds.dp_gibbs_epsilon(tau, n)
        yield dataclasses.replace(
            finite.finding_of(case, draw, bounds.dp_generalisation(draw.risk, epsilon, n, delta)),
            details=_details(epsilon) | {"tau": tau, "gibbs_beta": bounds.dp_gibbs_beta(tau, n)},
            assumptions=_ASSUMPTIONS,
        )
