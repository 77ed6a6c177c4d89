"""A Gaussian posterior whose mean is moved, by autograd, to where the bound is least."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from olsim import bounds
from olsim.bounds.pac_bayesian import kl_budget
from olsim.certify import kernels
from olsim.certify.case import Case, Finding, paying_for
from olsim.certify.gaussian import Choice, best_choices, finding_of
from olsim.certify.options import Prior

# Any posterior is valid, so the search may look at only so many rows. The bound uses them all.
_MOST_ROWS, _MOST_STEPS = 200_000, 60


def optimised(case: Case, delta: float, prior: Prior) -> Iterator[Finding]:
    for start in best_choices(case, delta, prior):
        among = start.among
        mean = _search(case, start, delta)
        measure = kernels.gaussian_errors(np.array([start.sigma]))
        window = (among.first, among.size)
        risk = kernels.mean_losses(case.arrays, case.sample, [mean], window, measure).item()
        searched = f"rows {among.first + 1:,} to {min(among.size, among.first + _MOST_ROWS):,}"
        centre = f"a mean optimised against its bound on {searched}, starting from {start.centre}"
        moved = dataclasses.replace(start, mean=mean, centre=centre, risk=risk)
        choice = min(start, moved, key=lambda choice: choice.bound(delta))
        ledger = paying_for(among.priors, "priors", delta)
        yield finding_of(case, choice, choice.bound(delta), ledger)


def _search(case: Case, start: Choice, delta: float) -> np.ndarray:
    arrays, among, torch = case.arrays, start.among, case.arrays.xp
    last = min(among.size, among.first + _MOST_ROWS)
    measure = kernels.gaussian_errors(np.ones(1))
    prior_mean = arrays.put(among.prior_mean / start.sigma)
    point = arrays.put(start.mean / start.sigma).clone().requires_grad_()
    fixed_cost = kl_budget(0, among.n, delta / among.priors)

    def bound() -> Any:
        point.grad, risk = None, 0.0
        # A backward pass for each block, so that no graph outlives its rows.
        for block in kernels.blocks_of(arrays, case.sample):
            if block.last > among.first:
                losses = measure(block.scores(point[None, :])[:, None, :], block)
                used = slice(max(among.first - block.first, 0), last - block.first)
                share = losses[..., used].sum() / (last - among.first)
                share.backward()
                risk += share.item()
            if block.last >= last:
                break
        budget = fixed_cost + ((point - prior_mean) ** 2).sum() / (2 * among.n)
        q = min(max(risk, 1e-12), 1 - 1e-9)
        p = min(bounds.kl_inverse(q, min(budget.item(), 1e3)), 1 - 1e-12)
        # The slopes of p in q and in the budget, by differentiating kl(q || p) = budget.
        by_budget = p * (1 - p) / max(p - q, 1e-15)
        point.grad *= by_budget * math.log(p * (1 - q) / (q * (1 - p)))
        (by_budget * budget).backward()
        return torch.tensor(p, dtype=torch.float64)

    torch.optim.LBFGS(
        [point], max_iter=_MOST_STEPS, history_size=10, line_search_fn="strong_wolfe"
    ).step(bound)
    mean = arrays.get(point) * start.sigma
    return mean if np.isfinite(mean).all() else start.mean
