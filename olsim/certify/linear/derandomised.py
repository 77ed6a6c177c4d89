"""From a Gaussian posterior to one linear classifier."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify.builder import union_ledger
from olsim.certify.linear.gaussian import Choice, best_choices, risk_bound
from olsim.certify.linear.posteriors import gaussians, risks_of
from olsim.certify.matches.inputs import DRAWN_ONCE, CertificationInput, RiskBound, prior_assumption
from olsim.certify.matches.options import Prior
from olsim.certify.passes import kernels
from olsim.certify.passes.arrays import Array
from olsim.certify.passes.criteria import MARGIN_ERROR
from olsim.certify.passes.search import rough_kl_inverse

# Margins y <w, x> / |x| in sigmas, and the chance that a draw moves one by half as much.
_MARGINS = np.array([3.0, 4.0, 5.0, 6.0, 7.0, 8.0])
_ESCAPES = np.array([math.erfc(margin / math.sqrt(8)) * (1 + 1e-12) for margin in _MARGINS])


def _about(
    given: CertificationInput, result: RiskBound, description: str, point: np.ndarray, remark: str
) -> RiskBound:
    assumptions = [prior_assumption(result.size - result.n), remark]
    predictor = given.linear(description, point)
    return dataclasses.replace(result, predictor=predictor, assumptions=assumptions)


def majority_vote(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    """A Gaussian's vote is the classifier at its mean."""
    for choice in best_choices(given, delta, prior):
        ledger = union_ledger(choice.among.priors, "priors", delta)
        result = risk_bound(given, choice, bounds.majority_vote(choice.bound(delta)), ledger)
        description = f"the majority vote of {result.predictor.description}"
        yield _about(
            given, result, description, choice.mean, "The empirical risk is the posterior's."
        )


def disintegrated(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    for choice in best_choices(given, delta, prior):
        among = choice.among
        noise = given.rng(f"disintegrated {prior} {among.size}").standard_normal(len(choice.mean))
        point, shift = choice.mean + choice.sigma * noise, (choice.mean - among.prior_mean)
        cross = shift * noise / choice.sigma
        ratio = choice.kl + math.fsum(cross) + 1e-12 * np.abs(cross).sum()
        window, measure = (among.first, among.size), kernels.plain(MARGIN_ERROR)
        risk = kernels.mean_losses(given.arrays, given.sample, [point], window, measure).item()
        share = bounds.split_delta(delta, among.priors)
        bound = bounds.pac_bayes_disintegrated(MARGIN_ERROR.unit(risk), ratio, among.n, share)
        ledger = union_ledger(among.priors, "priors", delta)
        drawn = dataclasses.replace(choice, risk=risk)
        result = risk_bound(given, drawn, bound, ledger, log_ratio=ratio)
        # Two certificates may choose one posterior, and each makes its own draw.
        which = f"for the {prior} prior on {given.first(among.size, 'rows')}"
        description = f"the one draw, {which}, from {choice.description}"
        yield _about(given, result, description, point, DRAWN_ONCE)


def by_margin(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    sets = gaussians(given, prior, any_scale=True)
    gammas = np.outer(sets[0].sigmas, _MARGINS).reshape(-1, 1)
    limits = given.arrays.put(gammas * (1 + 1e-9))

    def measure(scores: Array, block: kernels.Block) -> Array:
        return block.arrays.xp.where(block.margins(scores) <= limits, abs(block.targets), 0.0)

    for among, flat in zip(sets, risks_of(given, sets, measure, len(gammas)), strict=True):
        risks = flat.reshape(len(among.means), len(among.sigmas), len(_MARGINS))
        choices = among.priors * len(_MARGINS)
        share = bounds.split_delta(delta, choices)
        budgets = among.rough_kls[..., None] / among.n + kl_budget(0, among.n, share)
        scores = _ESCAPES + rough_kl_inverse(np.minimum(risks + _ESCAPES, 1), budgets)
        i, j, k = np.unravel_index(scores.argmin(), scores.shape)
        sigma, within = float(among.sigmas[j]), float(risks[i, j, k])
        choice = Choice(among, among.means[i], among.centres[i], sigma, within)
        risk = MARGIN_ERROR.unit(choice.risk)
        bound = bounds.pac_bayes_margin(risk, _ESCAPES[k], choice.kl, among.n, share)
        ledger = union_ledger(choices, "pairs of a prior and a margin", delta)
        details = {"margin": _MARGINS[k] * choice.sigma, "escape": _ESCAPES[k]}
        result = risk_bound(given, choice, bound, ledger, MARGIN_ERROR, **details)
        remark = "The empirical risk is the share of rows with y <w, x> / |x| within the margin."
        yield _about(given, result, choice.centre, choice.mean, remark)
