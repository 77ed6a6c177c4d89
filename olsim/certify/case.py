"""One match as a method sees it, and what a method finds."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np

from olsim.certify.arrays import Arrays
from olsim.certify.criteria import Criterion
from olsim.certify.duplicates import Duplicates
from olsim.certify.predictor import Linear, Predictor
from olsim.certify.problem import Problem
from olsim.certify.replayed import Replayed
from olsim.certify.samples import Sample
from olsim.certify.trajectory import Trajectory, trajectory_of
from olsim.core.copies import identity, stream

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Finding:
    """A bound from the first `size` rows, of which it is evaluated on `n`.

    `ledger` splits the method's share of delta, if the bound is not all that it pays for.
    """

    predictor: Predictor
    criterion: Criterion
    size: int
    n: int
    empirical: float
    bound: float
    device: str = "cpu"
    ledger: Mapping[str, float] = field(default_factory=dict)
    terms: Mapping[str, float] = field(default_factory=dict)
    details: Mapping[str, float] = field(default_factory=dict)
    assumptions: Sequence[str] = ()


@dataclass(kw_only=True)
class Case:
    problem: Problem
    record: dict[str, Any]
    sample: Sample
    test: Sample | None
    arrays: Arrays
    recipe: dict[str, Any]
    compiled: bool
    _kept: dict[Any, Any] = field(default_factory=dict)

    @functools.cached_property
    def trajectory(self) -> Trajectory:
        return trajectory_of(self.problem, self.sample, self.record, self.compiled)

    @property
    def learner(self) -> str:
        return f"'{self.problem.spec.learner.name}'"

    @property
    def _inputs(self) -> dict[str, Any]:
        """What each of its predictors takes."""
        problem = self.problem
        named = {"columns": problem.columns, "intercept": problem.intercept}
        return {"shape": problem.shape, "width": self.sample.width, **named}

    def first(self, count: int, noun: str) -> str:
        """Such as "the 5,000 rows", or "the first 1,250 of 5,000 rows"."""
        total = self.sample.size
        return f"the {f'first {count:,} of ' * (count < total)}{total:,} {noun}"

    def iterate(self, t: int) -> str:
        """Words for the learner's iterate after t rows."""
        played_in = self.trajectory.round_of(t)
        if played_in > self.sample.size:
            return f"the final weights of {self.learner} after {t:,} rounds"
        return f"the iterate of {self.learner} in round {played_in:,}"

    def mean_iterate(self, count: int) -> str:
        return f"the average of {self.first(count, 'iterates')} of {self.learner}"

    def minimiser(self, size: int) -> str:
        penalty = f"lambda = {self.problem.options.lambda_:g}"
        return f"the regularised logistic minimiser at {penalty} on {self.first(size, 'rows')}"

    def duplicates(self, size: int) -> Duplicates | None:
        """Among the first rows of a file. A generator declares that its rows are independent."""
        if self.problem.spec.supply.dataset is None:
            return None
        test = None if self.test is None else self.test.hashes
        declared, chance = self.problem.options.duplicates, self.sample.chance_of_a_match
        return self.kept(
            ("duplicates", size),
            lambda: Duplicates.among(self.sample.hashes[:size], test, "rows", declared, chance),
        )

    def kept(self, key: Any, make: Callable[[], T]) -> T:
        """Work that several methods share."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream that is independent of the rows, and of every other purpose."""
        spec = self.problem.spec
        owner = f"certify {purpose} against {identity(spec.adversary.plugin)}"
        return stream(spec.sweep_point.seed, self.record["repeat"], owner)

    def linear(
        self, description: str, weights: np.ndarray, chances: Any = (1.0,), sigma: float = 0.0
    ) -> Linear:
        return Linear(
            description=description,
            **self._inputs,
            weights=np.atleast_2d(weights),
            chances=np.asarray(chances, float),
            sigma=float(sigma),
        )

    def replayed(self, description: str, rounds: range) -> Replayed:
        tallies = {key: self.record[key] for key in ("loss", "mistakes")}
        return Replayed(
            description=description,
            **self._inputs,
            spec=self.problem.untuned,
            recipe=self.recipe | {"pairing": self.record["pairing"], "tallies": tallies},
            repeat=self.record["repeat"],
            rounds=rounds,
            blind=self.trajectory.blind,
            compiled=self.trajectory.compiled,
        )


def paying_for(choices: int, what: str, delta: float) -> dict[str, float]:
    """The ledger of a bound that is the best of so many, each at an equal share of delta."""
    if choices == 1:
        return {"the bound": delta}
    return {
        "the bound": delta / choices,
        f"choosing among {choices} {what}": delta - delta / choices,
    }


def rough_kl_inverse(risks: np.ndarray, budgets: np.ndarray) -> np.ndarray:
    """Many inverses at once, to choose among candidates. It is never reported."""
    from scipy.special import rel_entr

    low, high = np.broadcast_arrays(risks + 0.0 * budgets, 1.0)
    for _ in range(24):
        middle = (low + high) / 2
        within = rel_entr(risks, middle) + rel_entr(1 - risks, 1 - middle) <= budgets
        low, high = np.where(within, middle, low), np.where(within, high, middle)
    return high
