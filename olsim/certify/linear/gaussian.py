"""PAC-Bayes bounds on the Gibbs risk of a Gaussian posterior."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify.builder import union_ledger
from olsim.certify.linear.posteriors import Gaussians, gaussians, risks_of
from olsim.certify.matches.inputs import REDRAWN, CertificationInput, RiskBound, prior_assumption
from olsim.certify.matches.options import Prior
from olsim.certify.passes import kernels
from olsim.certify.passes.criteria import MARGIN_ERROR, Criterion
from olsim.certify.passes.search import rough_kl_inverse
from olsim.core.hooks.batch import Shape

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


def exact_errors(
    given: CertificationInput, sets: list[Gaussians]
) -> list[tuple[Gaussians, np.ndarray]]:
    sigmas = sets[0].sigmas
    risks = risks_of(given, sets, kernels.gaussian_errors(given.arrays, sigmas), len(sigmas))
    return list(zip(sets, risks, strict=True))


def _scored(given: CertificationInput, prior: Prior) -> list[tuple[Gaussians, np.ndarray]]:
    return given.cached(
        ("errors", prior), lambda: exact_errors(given, gaussians(given, prior, any_scale=True))
    )


def best_choices(given: CertificationInput, delta: float, prior: Prior) -> Iterator[Choice]:
    for among, risks in _scored(given, prior):
        yield least(among, risks, rough_bounds(among, MARGIN_ERROR.unit(risks), delta))


def risk_bound(
    given: CertificationInput,
    choice: Choice,
    bound: float,
    ledger: dict[str, float],
    criterion: Criterion = MARGIN_ERROR,
    **details: float,
) -> RiskBound:
    return RiskBound(
        predictor=given.linear(choice.description, choice.mean, sigma=choice.sigma),
        criterion=criterion,
        size=choice.among.size,
        n=choice.among.n,
        empirical=choice.risk,
        bound=criterion.restored(bound),
        device=given.arrays.device,
        ledger=ledger,
        details={"kl": choice.kl, "sigma": choice.sigma, **details},
        assumptions=[prior_assumption(choice.among.first), REDRAWN],
    )


def gibbs_linear(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    for choice in best_choices(given, delta, prior):
        ledger = union_ledger(choice.among.priors, "priors", delta)
        yield risk_bound(given, choice, choice.bound(delta), ledger)


@dataclass(frozen=True)
class _Sampled:
    """`limits` bound the empirical risks of all the posteriors together, on the scale [0, 1]."""

    among: Gaussians
    risks: np.ndarray
    limits: np.ndarray
    draws: int


def _sampled(given: CertificationInput, delta: float, prior: Prior) -> Iterator[_Sampled]:
    criterion = given.problem.clipped
    assert criterion is not None
    wanted, rng = given.problem.options.draws, given.rng(f"draws {prior}")
    every = gaussians(given, prior, any_scale=False)
    for per_row, group in itertools.groupby(every, lambda among: math.ceil(wanted / among.n)):
        sets, sigmas = list(group), every[0].sigmas
        measure = kernels.gaussian_draws(given.arrays, criterion, sigmas, per_row, rng)
        for among, risks in zip(sets, risks_of(given, sets, measure, len(sigmas)), strict=True):
            draws, share = per_row * among.n, bounds.split_delta(delta, risks.size)
            limits = [bounds.monte_carlo(risk, draws, share) for risk in criterion.unit(risks).flat]
            yield _Sampled(among, risks, np.reshape(limits, risks.shape), draws)


def _draws_entry(posteriors: int, delta: float) -> dict[str, float]:
    several = f", for each of {posteriors} posteriors" if posteriors > 1 else ""
    return {f"the Monte Carlo estimate{several}": delta}


def monte_carlo(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    criterion, for_draws = given.problem.clipped, _MONTE_CARLO_SHARE * delta
    assert criterion is not None
    rest = math.nextafter(delta - for_draws, 0)
    for sampled in _sampled(given, for_draws, prior):
        among = sampled.among
        scores = rough_bounds(among, sampled.limits, rest)
        choice, limit = least(among, sampled.risks, scores), sampled.limits.flat[scores.argmin()]
        share = bounds.split_delta(rest, among.priors)
        bound = bounds.pac_bayes("kl", limit, choice.kl, among.n, share)
        ledger = union_ledger(among.priors, "priors", rest) | _draws_entry(scores.size, for_draws)
        yield risk_bound(given, choice, bound, ledger, criterion, draws=sampled.draws)


def online_to_pac(given: CertificationInput, delta: float) -> Iterator[RiskBound]:
    if given.problem.shape is Shape.SIGN:
        criterion, for_draws = MARGIN_ERROR, 0.0
        scored = [(among, risks, criterion.unit(risks)) for among, risks in _scored(given, "naive")]
    else:
        assert given.problem.clipped is not None
        criterion, for_draws = given.problem.clipped, _MONTE_CARLO_SHARE * delta
        scored = [(s.among, s.risks, s.limits) for s in _sampled(given, for_draws, "naive")]
    rest = math.nextafter(delta - for_draws, 0)
    for among, risks, limits in scored:
        n, choices = among.n, among.priors * len(_KL_GUESSES)
        scores = limits + np.sqrt(2 * among.rough_kls / n)
        choice, limit = least(among, risks, scores), limits.flat[scores.argmin()]
        etas = np.sqrt(2 * _KL_GUESSES / n).tolist()
        regret, eta = min((bounds.online_to_pac_regret(choice.kl, n, eta), eta) for eta in etas)
        bound = bounds.online_to_pac(limit, regret, n, bounds.split_delta(rest, choices))
        ledger = union_ledger(choices, "pairs of a prior and a rate", rest)
        if for_draws:
            ledger |= _draws_entry(scores.size, for_draws)
        yield risk_bound(given, choice, bound, ledger, criterion, eta=eta, regret_bound=regret)
