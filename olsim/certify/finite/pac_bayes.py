"""PAC-Bayes bounds on a finite set of hypotheses."""

import dataclasses
import math
from collections.abc import Iterator

from olsim import bounds
from olsim.certify.finite.posteriors import (
    Posterior,
    gibbs_posterior,
    learner_posterior,
    one_draw,
    risk_bound,
)
from olsim.certify.matches.inputs import (
    DRAWN_ONCE,
    CertificationInput,
    RiskBound,
    prior_assumption,
)
from olsim.certify.matches.options import Prior
from olsim.certify.matches.predictors import LinearPredictor


def _kl_bound(posterior: Posterior, delta: float) -> float:
    return bounds.pac_bayes("kl", posterior.risk, posterior.kl, posterior.n, delta)


def final_weights(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    for size in given.problem.sizes:
        posterior = learner_posterior(given, size)
        yield risk_bound(given, posterior, _kl_bound(posterior, delta))


def gibbs(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    for size in given.problem.sizes:
        posterior = gibbs_posterior(given, size, prior, delta)
        yield risk_bound(given, posterior, _kl_bound(posterior, delta))


def online_to_pac(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    for size in given.problem.sizes:
        if given.problem.weighs_hypotheses:
            posterior = learner_posterior(given, size)
        else:
            posterior = gibbs_posterior(given, size, "naive", delta)
        eta = math.sqrt(2 * math.log(max(len(posterior.risks), 2)) / size)
        regret = bounds.online_to_pac_regret(posterior.kl, size, eta)
        bound = bounds.online_to_pac(posterior.risk, regret, size, delta)
        yield risk_bound(given, posterior, bound, eta=eta, regret_bound=regret)


def majority_vote(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    for result in gibbs(given, delta, prior):
        assert isinstance(result.predictor, LinearPredictor)
        description = f"the majority vote of {result.predictor.description}"
        yield dataclasses.replace(
            result,
            predictor=given.linear(description, 1.0 * (result.predictor.weights >= 0.5)),
            bound=bounds.majority_vote(result.bound),
            assumptions=[result.assumptions[0], "The empirical risk is the posterior's."],
        )


def disintegrated(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    for size in given.problem.sizes:
        posterior = gibbs_posterior(given, size, prior, delta)
        rng = given.rng(f"disintegrated {prior} {size}")
        draw = one_draw(posterior, rng, f"drawn once from {posterior.description}")
        ratio = math.log((draw.weights @ posterior.weights) / (draw.weights @ posterior.prior))
        bound = bounds.pac_bayes_disintegrated(draw.risk, ratio + 1e-12, draw.n, delta)
        yield dataclasses.replace(
            risk_bound(given, draw, bound),
            details={"log_ratio": ratio},
            assumptions=[prior_assumption(draw.first), DRAWN_ONCE],
        )
