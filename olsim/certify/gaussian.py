"""PAC-Bayes bounds on the Gibbs risk of a Gaussian posterior."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify import kernels
from olsim.certify.case import Case, Finding, paying_for, rough_kl_inverse
from olsim.certify.criteria import MARGIN_ERROR, Criterion
from olsim.certify.finite import REDRAWN, prior_assumption
from olsim.certify.options import Prior
from olsim.certify.posteriors import Gaussians, gaussians, risks_of

_MONTE_CARLO_SHARE = 0.2
_KL_GUESSES = 4.0 ** np.arange(8)  # `online-to-pac` tunes one rate for each


@dataclass(frozen=True)
class Choice:
    """One posterior of a set, with its empirical risk in the loss's own units."""

    among: Gaussians
    mean: np.ndarray
    centre: str
    sigma: float
    risk: float

    @property
    def description(self) -> str:
        return f"the Gaussian posterior with sigma = {self.sigma:.6g} around {self.centre}"

    @property
    def kl(self) -> float:
        return self.among.kl(self.mean, self.sigma)

    def bound(self, delta: float) -> float:
        """For the 0-1 loss, paying for the choice of prior."""
        share = bounds.split_delta(delta, self.among.priors)
        return bounds.pac_bayes("kl", MARGIN_ERROR.unit(self.risk), self.kl, self.among.n, share)


def least(among: Gaussians, risks: np.ndarray, scores: np.ndarray) -> Choice:
    i, j = np.unravel_index(scores.argmin(), scores.shape)
    return Choice(
        among, among.means[i], among.centres[i], float(among.sigmas[j]), float(risks[i, j])
    )


def rough_bounds(among: Gaussians, unit_risks: np.ndarray, delta: float) -> np.ndarray:
    budgets = among.rough_kls / among.n + kl_budget(0, among.n, delta / among.priors)
    # The small second term prefers the nearest posterior where all the bounds are vacuous.
    return rough_kl_inverse(unit_risks, budgets) + 1e-9 * np.log1p(among.rough_kls)


def exact_errors(case: Case, sets: list[Gaussians]) -> list[tuple[Gaussians, np.ndarray]]:
    sigmas = sets[0].sigmas
    risks = risks_of(case, sets, kernels.gaussian_errors(sigmas), len(sigmas))
    return list(zip(sets, risks, strict=True))


def _scored(case: Case, prior: Prior) -> list[tuple[Gaussians, np.ndarray]]:
    return case.kept(
        ("errors", prior), lambda: exact_errors(case, gaussians(case, prior, any_scale=True))
    )


def best_choices(case: Case, delta: float, prior: Prior) -> Iterator[Choice]:
    for among, risks in _scored(case, prior):
        yield least(among, risks, rough_bounds(among, MARGIN_ERROR.unit(risks), delta))


def finding_of(
    case: Case,
    choice: Choice,
    bound: float,
    ledger: dict[str, float],
    criterion: Criterion = MARGIN_ERROR,
    **details: float,
) -> Finding:
    return Finding(
        predictor=case.linear(choice.description, choice.mean, sigma=choice.sigma),
        criterion=criterion,
        size=choice.among.size,
        n=choice.among.n,
        empirical=choice.risk,
        bound=criterion.restored(bound),
        device=case.arrays.device,
        ledger=ledger,
        details={"kl": choice.kl, "sigma": choice.sigma, **details},
        assumptions=[prior_assumption(choice.among.first), REDRAWN],
    )


def gibbs_linear(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    for choice in best_choices(case, delta, prior):
        ledger = paying_for(choice.among.priors, "priors", delta)
        yield finding_of(case, choice, choice.bound(delta), ledger)


@dataclass(frozen=True)
class _Sampled:
    """`limits` bound the empirical risks of all the posteriors together, on the scale [0, 1]."""

    among: Gaussians
    risks: np.ndarray
    limits: np.ndarray
    draws: int


def _sampled(case: Case, delta: float, prior: Prior) -> Iterator[_Sampled]:
    criterion = case.problem.clipped
    assert criterion is not None
    wanted, rng = case.problem.options.draws, case.rng(f"draws {prior}")
    every = gaussians(case, prior, any_scale=False)
    for per_row, group in itertools.groupby(every, lambda among: math.ceil(wanted / among.n)):
        sets, sigmas = list(group), every[0].sigmas
        measure = kernels.gaussian_draws(criterion, sigmas, per_row, rng)
        for among, risks in zip(sets, risks_of(case, sets, measure, len(sigmas)), strict=True):
            draws, share = per_row * among.n, bounds.split_delta(delta, risks.size)
            limits = [bounds.monte_carlo(risk, draws, share) for risk in criterion.unit(risks).flat]
            yield _Sampled(among, risks, np.reshape(limits, risks.shape), draws)


def _draws_entry(posteriors: int, delta: float) -> dict[str, float]:
    several = f", for each of {posteriors} posteriors" if posteriors > 1 else ""
    return {f"the Monte Carlo estimate{several}": delta}


def monte_carlo(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    criterion, for_draws = case.problem.clipped, _MONTE_CARLO_SHARE * delta
    assert criterion is not None
    rest = math.nextafter(delta - for_draws, 0)
    for sampled in _sampled(case, for_draws, prior):
        among = sampled.among
        scores = rough_bounds(among, sampled.limits, rest)
        choice, limit = least(among, sampled.risks, scores), sampled.limits.flat[scores.argmin()]
        share = bounds.split_delta(rest, among.priors)
        bound = bounds.pac_bayes("kl", limit, choice.kl, among.n, share)
        ledger = paying_for(among.priors, "priors", rest) | _draws_entry(scores.size, for_draws)
        yield finding_of(case, choice, bound, ledger, criterion, draws=sampled.draws)


def online_to_pac(case: Case, delta: float) -> Iterator[Finding]:
    if case.problem.shape == "binary":
        criterion, for_draws = MARGIN_ERROR, 0.0
        scored = [(among, risks, criterion.unit(risks)) for among, risks in _scored(case, "naive")]
    else:
        assert case.problem.clipped is not None
        criterion, for_draws = case.problem.clipped, _MONTE_CARLO_SHARE * delta
        scored = [(s.among, s.risks, s.limits) for s in _sampled(case, for_draws, "naive")]
    rest = math.nextafter(delta - for_draws, 0)
    for among, risks, limits in scored:
        n, choices = among.n, among.priors * len(_KL_GUESSES)
        scores = limits + np.sqrt(2 * among.rough_kls / n)
        choice, limit = least(among, risks, scores), limits.flat[scores.argmin()]
        etas = np.sqrt(2 * _KL_GUESSES / n).tolist()
        regret, eta = min((bounds.online_to_pac_regret(choice.kl, n, eta), eta) for eta in etas)
        bound = bounds.online_to_pac(limit, regret, n, bounds.split_delta(rest, choices))
        ledger = paying_for(choices, "pairs of a prior and a rate", rest)
        if for_draws:
            ledger |= _draws_entry(scores.size, for_draws)
        yield finding_of(case, choice, bound, ledger, criterion, eta=eta, regret_bound=regret)
