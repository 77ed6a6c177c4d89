"""Logistic regression with noise, whose privacy bounds how far it can overfit."""

from collections.abc import Iterator

import numpy as np

from olsim import bounds
from olsim.certify.linear.logistic import minimisers, tolerance
from olsim.certify.linear.stability import limits_of, radius_assumption
from olsim.certify.matches import privacy
from olsim.certify.matches.inputs import CertificationInput, RiskBound
from olsim.certify.passes import kernels
from olsim.certify.passes.criteria import MARGIN_ERROR
from olsim.errors import InputError


def output_perturbation(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    (radius, lam), sizes = limits_of(given), given.problem.sizes
    epsilon, points, scales = given.problem.options.epsilon, [], []
    assert epsilon is not None
    for n, solution in zip(sizes, minimisers(given, sizes), strict=True):
        if solution.gradient_norm > tolerance(radius, n):
            raise InputError(
                "the solver missed its tolerance. Choose a larger 'lambda' beforehand."
            )
        sensitivity = bounds.dp_output_sensitivity(radius, lam, n, tolerance(radius, n))
        scales.append(bounds.dp_output_gamma_scale(sensitivity, epsilon))
        rng = given.rng(f"dp-output {n}")
        noise = rng.standard_normal(len(solution.point))
        noise *= rng.gamma(len(noise), scales[-1]) / np.linalg.norm(noise)
        points.append(solution.point + noise)
    windows, measure = [(0, n) for n in sizes], kernels.plain(MARGIN_ERROR)
    risks = kernels.mean_losses(given.arrays, given.sample, points, windows, measure)[:, 0]
    for n, point, risk, scale in zip(sizes, points, risks.tolist(), scales, strict=True):
        yield RiskBound(
            predictor=given.linear(
                f"{given.minimiser(n)}, with noise for epsilon = {epsilon:g}", point
            ),
            criterion=MARGIN_ERROR,
            size=n,
            n=n,
            empirical=risk,
            bound=bounds.dp_generalisation(MARGIN_ERROR.unit(risk), epsilon, n, delta),
            device=given.arrays.device,
            details=privacy.details(epsilon) | {"noise_scale": scale},
            assumptions=[radius_assumption(given), *privacy.ASSUMPTIONS],
        )
