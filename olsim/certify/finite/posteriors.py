"""Posteriors on a finite set of hypotheses. Each needs only every hypothesis's mean loss."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify.matches.inputs import (
    REDRAWN,
    CertificationInput,
    RiskBound,
    prior_assumption,
)
from olsim.certify.matches.options import Prior
from olsim.certify.matches.predictors import LinearPredictor
from olsim.certify.passes.search import rough_kl_inverse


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


def unit_risks(given: CertificationInput, first: int, last: int) -> np.ndarray:
    problem = given.problem

    def measured() -> np.ndarray:
        sums, ones = np.zeros(given.sample.width), 0.0
        for start, rows, targets in given.sample.chunks(max(1, 2**20 // given.sample.row_cells)):
            part = slice(max(first - start, 0), max(last - start, 0))
            sums += (1 - 2 * targets[part]) @ rows[part]
            ones += targets[part].sum()
        if problem.table is not None:
            sums = ones + np.einsum("hp,p->h", problem.table, sums)
        return problem.criterion.unit(sums / (last - first))

    return given.cached(("risks", first, last), measured)


def tilted(prior: np.ndarray, risks: np.ndarray, tau: float) -> np.ndarray:
    weights = prior * np.exp(-tau * (risks - risks.min()))
    return weights / weights.sum()


def uniform(risks: np.ndarray) -> np.ndarray:
    return np.full(len(risks), 1 / len(risks))


def gibbs_posterior(given: CertificationInput, size: int, prior: Prior, delta: float) -> Posterior:
    """At the temperature with the best bound, which is free: the bound covers every posterior."""
    first = given.problem.options.prior_rows(size, prior)
    risks, n = unit_risks(given, first, size), size - first
    masses = uniform(risks)
    if first:
        # A share stays uniform, which caps the cost of a misleading first part.
        masses = 0.9 * tilted(masses, unit_risks(given, 0, first), first / 2) + 0.1 * masses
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


def learner_posterior(given: CertificationInput, size: int) -> Posterior:
    risks, weights = unit_risks(given, 0, size), np.maximum(given.trajectory.iterates[size], 0)
    return Posterior(given.iterate(size), weights / weights.sum(), uniform(risks), risks, 0, size)


def predictor_of(
    given: CertificationInput, description: str, weights: np.ndarray
) -> LinearPredictor:
    if given.problem.table is not None:
        weights = np.einsum("h,hp->p", weights, given.problem.table).clip(0, 1)
    return given.linear(description, weights)


def risk_bound(
    given: CertificationInput, posterior: Posterior, bound: float, **details: float
) -> RiskBound:
    criterion = given.problem.criterion
    return RiskBound(
        predictor=predictor_of(given, posterior.description, posterior.weights),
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
