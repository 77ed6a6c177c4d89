"""From a Gaussian posterior to one linear classifier."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify import kernels
from olsim.certify.case import Case, Finding, paying_for, rough_kl_inverse
from olsim.certify.criteria import MARGIN_ERROR
from olsim.certify.finite import DRAWN_ONCE, prior_assumption
from olsim.certify.gaussian import Choice, best_choices, finding_of
from olsim.certify.options import Prior
from olsim.certify.posteriors import gaussians, risks_of

# Margins y <w, x> / |x| in sigmas, and the chance that a draw moves one by half as much.
_MARGINS = np.array([3.0, 4.0, 5.0, 6.0, 7.0, 8.0])
_ESCAPES = np.array([math.erfc(margin / math.sqrt(8)) * (1 + 1e-12) for margin in _MARGINS])


def _about(case: Case, finding: Finding, description: str, point: Any, remark: str) -> Finding:
    assumptions = [prior_assumption(finding.size - finding.n), remark]
    predictor = case.linear(description, point)
    return dataclasses.replace(finding, predictor=predictor, assumptions=assumptions)


def majority_vote(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    """A Gaussian's vote is the classifier at its mean."""
    for choice in best_choices(case, delta, prior):
        ledger = paying_for(choice.among.priors, "priors", delta)
        finding = finding_of(case, choice, bounds.majority_vote(choice.bound(delta)), ledger)
        description = f"the majority vote of {finding.predictor.description}"
        yield _about(
            case, finding, description, choice.mean, "The empirical risk is the posterior's."
        )


def disintegrated(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    for choice in best_choices(case, delta, prior):
        among = choice.among
        noise = case.rng(f"disintegrated {prior} {among.size}").standard_normal(len(choice.mean))
        point, shift = choice.mean + choice.sigma * noise, (choice.mean - among.prior_mean)
        cross = shift * noise / choice.sigma
        ratio = choice.kl + math.fsum(cross) + 1e-12 * np.abs(cross).sum()
        window, measure = (among.first, among.size), kernels.plain(MARGIN_ERROR)
        risk = kernels.mean_losses(case.arrays, case.sample, [point], window, measure).item()
        share = bounds.split_delta(delta, among.priors)
        bound = bounds.pac_bayes_disintegrated(MARGIN_ERROR.unit(risk), ratio, among.n, share)
        ledger = paying_for(among.priors, "priors", delta)
        drawn = dataclasses.replace(choice, risk=risk)
        finding = finding_of(case, drawn, bound, ledger, log_ratio=ratio)
        # Two certificates may choose one posterior, and each makes its own draw.
        which = f"for the {prior} prior on {case.first(among.size, 'rows')}"
        description = f"the one draw, {which}, from {choice.description}"
        yield _about(case, finding, description, point, DRAWN_ONCE)


def by_margin(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    sets = gaussians(case, prior, any_scale=True)
    gammas = np.outer(sets[0].sigmas, _MARGINS).reshape(-1, 1)

    def measure(scores: Any, block: kernels.Block) -> Any:
        limits = block.arrays.put(gammas * (1 + 1e-9))
        return block.arrays.xp.where(block.margins(scores) <= limits, abs(block.targets), 0.0)

    for among, flat in zip(sets, risks_of(case, sets, measure, len(gammas)), strict=True):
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
        ledger = paying_for(choices, "pairs of a prior and a margin", delta)
        details = {"margin": _MARGINS[k] * choice.sigma, "escape": _ESCAPES[k]}
        finding = finding_of(case, choice, bound, ledger, MARGIN_ERROR, **details)
        remark = "The empirical risk is the share of rows with y <w, x> / |x| within the margin."
        yield _about(case, finding, choice.centre, choice.mean, remark)
