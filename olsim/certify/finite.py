"""Posteriors on experts or on a finite class. Each needs only every hypothesis's mean loss."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify.case import Case, Finding, rough_kl_inverse
from olsim.certify.options import Prior
from olsim.certify.predictor import Linear
from olsim.certify.replay import weighs_hypotheses

REDRAWN = "A hypothesis is drawn afresh for each prediction. One saved draw is not certified."
DRAWN_ONCE = "The probability is also over the one draw, which was not repeated with another seed."


def prior_assumption(rows: int) -> str:
    if rows == 0:
        return "The prior does not depend on the rows."
    return f"The prior is fitted on the first {rows:,} rows, which the bound leaves out."


@dataclass(frozen=True)
class Posterior:
    """`risks` are the hypotheses' mean losses on rows `first` to `size`, on the scale [0, 1]."""

    description: str
    weights: np.ndarray
    prior: np.ndarray
    risks: np.ndarray
    first: int
    size: int

    @property
    def n(self) -> int:
        return self.size - self.first

    @property
    def risk(self) -> float:
        return min(float(self.weights @ self.risks), 1.0)

    @property
    def kl(self) -> float:
        return bounds.discrete_kl(self.weights, self.prior)


def unit_risks(case: Case, first: int, last: int) -> np.ndarray:
    problem = case.problem

    def measured() -> np.ndarray:
        sums, ones = np.zeros(case.sample.width), 0.0
        for start, rows, targets in case.sample.chunks(max(1, 2**20 // case.sample.row_cells)):
            part = slice(max(first - start, 0), max(last - start, 0))
            sums += (1 - 2 * targets[part]) @ rows[part]
            ones += targets[part].sum()
        if problem.shape == "classification":
            sums = ones + np.einsum("hp,p->h", problem.game.table, sums)
        return problem.criterion.unit(sums / (last - first))

    return case.kept(("risks", first, last), measured)


def tilted(prior: np.ndarray, risks: np.ndarray, tau: float) -> np.ndarray:
    weights = prior * np.exp(-tau * (risks - risks.min()))
    return weights / weights.sum()


def uniform(risks: np.ndarray) -> np.ndarray:
    return np.full(len(risks), 1 / len(risks))


def gibbs_posterior(case: Case, size: int, prior: Prior, delta: float) -> Posterior:
    """At the temperature with the best bound, which is free: the bound covers every posterior."""
    first = case.problem.options.prior_rows(size, prior)
    risks, n = unit_risks(case, first, size), size - first
    masses = uniform(risks)
    if first:
        # A share stays uniform, which caps the cost of a misleading first part.
        masses = 0.9 * tilted(masses, unit_risks(case, 0, first), first / 2) + 0.1 * masses
    taus = n * np.geomspace(1e-4, 1e2, 49)
    scored = []
    for tau in taus:
        weights = tilted(masses, risks, tau)
        used = weights > 0
        scored.append((weights @ risks, weights[used] @ np.log(weights[used] / masses[used])))
    risk, kl = np.array(scored).T
    tau = taus[rough_kl_inverse(risk.clip(0, 1), kl / n + kl_budget(0, n, delta)).argmin()]
    rows = f"rows {first + 1:,} to {size:,}"
    origin = f"a prior fitted on the first {first:,}" if first else "the uniform prior"
    description = f"the Gibbs posterior at tau = {tau:.6g} on {rows}, from {origin}"
    return Posterior(description, tilted(masses, risks, tau), masses, risks, first, size)


def learner_posterior(case: Case, size: int) -> Posterior:
    risks, weights = unit_risks(case, 0, size), np.maximum(case.trajectory.iterates[size], 0)
    return Posterior(case.iterate(size), weights / weights.sum(), uniform(risks), risks, 0, size)


def predictor_of(case: Case, description: str, weights: np.ndarray) -> Linear:
    if case.problem.shape == "classification":
        weights = np.einsum("h,hp->p", weights, case.problem.game.table).clip(0, 1)
    return case.linear(description, weights)


def finding_of(case: Case, posterior: Posterior, bound: float, **details: float) -> Finding:
    criterion = case.problem.criterion
    return Finding(
        predictor=predictor_of(case, posterior.description, posterior.weights),
        criterion=criterion,
        size=posterior.size,
        n=posterior.n,
        empirical=criterion.low + posterior.risk * (criterion.high - criterion.low),
        bound=criterion.restored(bound),
        details={"kl": posterior.kl, **details},
        assumptions=[prior_assumption(posterior.first), REDRAWN],
    )


def one_draw(posterior: Posterior, rng: np.random.Generator, description: str) -> Posterior:
    drawn = int(rng.choice(len(posterior.weights), p=posterior.weights))
    weights = np.zeros(len(posterior.weights))
    weights[drawn] = 1.0
    return dataclasses.replace(
        posterior, weights=weights, description=f"hypothesis {drawn + 1:,}, {description}"
    )


def _kl_bound(posterior: Posterior, delta: float) -> float:
    return bounds.pac_bayes("kl", posterior.risk, posterior.kl, posterior.n, delta)


def final_weights(case: Case, delta: float) -> Iterator[Finding]:
    for size in case.problem.sizes:
        posterior = learner_posterior(case, size)
        yield finding_of(case, posterior, _kl_bound(posterior, delta))


def gibbs(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    for size in case.problem.sizes:
        posterior = gibbs_posterior(case, size, prior, delta)
        yield finding_of(case, posterior, _kl_bound(posterior, delta))


def online_to_pac(case: Case, delta: float) -> Iterator[Finding]:
    for size in case.problem.sizes:
        if weighs_hypotheses(case.problem.spec):
            posterior = learner_posterior(case, size)
        else:
            posterior = gibbs_posterior(case, size, "naive", delta)
        eta = math.sqrt(2 * math.log(max(len(posterior.risks), 2)) / size)
        regret = bounds.online_to_pac_regret(posterior.kl, size, eta)
        bound = bounds.online_to_pac(posterior.risk, regret, size, delta)
        yield finding_of(case, posterior, bound, eta=eta, regret_bound=regret)


def majority_vote(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    for finding in gibbs(case, delta, prior):
        assert isinstance(finding.predictor, Linear)
        description = f"the majority vote of {finding.predictor.description}"
        yield dataclasses.replace(
            finding,
            predictor=case.linear(description, 1.0 * (finding.predictor.weights >= 0.5)),
            bound=bounds.majority_vote(finding.bound),
            assumptions=[finding.assumptions[0], "The empirical risk is the posterior's."],
        )


def disintegrated(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    for size in case.problem.sizes:
        posterior = gibbs_posterior(case, size, prior, delta)
        rng = case.rng(f"disintegrated {prior} {size}")
        draw = one_draw(posterior, rng, f"drawn once from {posterior.description}")
        ratio = math.log((draw.weights @ posterior.weights) / (draw.weights @ posterior.prior))
        bound = bounds.pac_bayes_disintegrated(draw.risk, ratio + 1e-12, draw.n, delta)
        yield dataclasses.replace(
            finding_of(case, draw, bound),
            details={"log_ratio": ratio},
            assumptions=[prior_assumption(draw.first), DRAWN_ONCE],
        )
