"""The exponential mechanism, whose privacy bounds how far it can overfit."""

import dataclasses
from collections.abc import Iterator

from olsim import bounds
from olsim.certify.finite.posteriors import (
    Posterior,
    one_draw,
    risk_bound,
    tilted,
    uniform,
    unit_risks,
)
from olsim.certify.matches import privacy
from olsim.certify.matches.inputs import CertificationInput, RiskBound


def exponential_mechanism(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    wanted = given.problem.options.epsilon
    assert wanted is not None
    for n in given.problem.sizes:
        risks, tau = unit_risks(given, 0, n), wanted * n / 2
        prior = uniform(risks)
        posterior = Posterior("", tilted(prior, risks, tau), prior, risks, 0, n)
        rows = given.first(n, "rows")
        description = f"drawn by the exponential mechanism at epsilon = {wanted:g} on {rows}"
        draw = one_draw(posterior, given.rng(f"dp-gibbs {n}"), description)
        epsilon = bounds.dp_gibbs_epsilon(tau, n)
        yield dataclasses.replace(
            risk_bound(given, draw, bounds.dp_generalisation(draw.risk, epsilon, n, delta)),
            details=privacy.details(epsilon)
            | {"tau": tau, "gibbs_beta": bounds.dp_gibbs_beta(tau, n)},
            assumptions=privacy.ASSUMPTIONS,
        )
