"""A Gaussian posterior whose mean is moved, by autograd, to where the bound is least."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify.builder import union_ledger
from olsim.certify.linear.gaussian import Choice, best_choices, risk_bound
from olsim.certify.matches.inputs import CertificationInput, RiskBound
from olsim.certify.matches.options import Prior
from olsim.certify.passes import kernels
from olsim.certify.passes.arrays import Array

# Any posterior is valid, so the search may look at only so many rows. The bound uses them all.
_MOST_ROWS, _MOST_STEPS = 200_000, 60


def optimised(given: CertificationInput, delta: float, prior: Prior) -> Iterator[RiskBound]:
    for start in best_choices(given, delta, prior):
        among = start.among
        mean = _search(given, start, delta)
        measure = kernels.gaussian_errors(given.arrays, np.array([start.sigma]))
        window = (among.first, among.size)
        risk = kernels.mean_losses(given.arrays, given.sample, [mean], window, measure).item()
        searched = f"rows {among.first + 1:,} to {min(among.size, among.first + _MOST_ROWS):,}"
        centre = f"a mean optimised against its bound on {searched}, starting from {start.centre}"
        moved = dataclasses.replace(start, mean=mean, centre=centre, risk=risk)
        choice = min(start, moved, key=lambda choice: choice.bound(delta))
        ledger = union_ledger(among.priors, "priors", delta)
        yield risk_bound(given, choice, choice.bound(delta), ledger)


def _search(given: CertificationInput, start: Choice, delta: float) -> np.ndarray:
    arrays, among, torch = given.arrays, start.among, given.arrays.xp
    last = min(among.size, among.first + _MOST_ROWS)
    measure = kernels.gaussian_errors(arrays, np.ones(1))
    prior_mean = arrays.put(among.prior_mean / start.sigma)
    point = arrays.put(start.mean / start.sigma).clone().requires_grad_()
    fixed_cost = kl_budget(0, among.n, delta / among.priors)
    search = torch.optim.LBFGS(
        [point], max_iter=_MOST_STEPS, history_size=10, line_search_fn="strong_wolfe"
    )

    def bound() -> Array:
        search.zero_grad()
        risk = arrays.zeros(())
        # A backward pass for each block, so that no graph outlives its rows.
        for block in kernels.blocks_of(arrays, given.sample):
            if block.last > among.first:
                losses = measure(block.scores(point[None, :])[:, None, :], block)
                used = slice(max(among.first - block.first, 0), last - block.first)
                share = losses[..., used].sum() / (last - among.first)
                share.backward()
                risk += share.detach()
            if block.last >= last:
                break
        budget = fixed_cost + ((point - prior_mean) ** 2).sum() / (2 * among.n)
        q = min(max(risk.item(), 1e-12), 1 - 1e-9)
        p = min(bounds.kl_inverse(q, min(budget.item(), 1e3)), 1 - 1e-12)
        # The slopes of p in q and in the budget, by differentiating kl(q || p) = budget.
        by_budget = p * (1 - p) / max(p - q, 1e-15)
        assert point.grad is not None
        point.grad *= by_budget * math.log(p * (1 - q) / (q * (1 - p)))
        (by_budget * budget).backward()
        return torch.tensor(p, dtype=torch.float64)

    search.step(bound)
    mean = arrays.get(point) * start.sigma
    return mean if np.isfinite(mean).all() else start.mean
