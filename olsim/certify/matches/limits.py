"""Limits on the rows. A certificate may rest only on those that were known beforehand."""

import dataclasses
import math
from collections.abc import Iterator

import numpy as np

from olsim.certify.matches.options import Options
from olsim.certify.passes.arrays import norms_of
from olsim.certify.passes.criteria import NORM_SLACK
from olsim.core.copies import fresh
from olsim.core.game import Game
from olsim.core.hooks.batch import BatchProblem, Shape
from olsim.data.dataset import Dataset
from olsim.errors import BEFOREHAND, InputError
from olsim.scenario import MatchSpec

# What a learner is told of a limit that nobody declared, if it will not start without one.
_STAND_IN = 2.0**40
REAL_TARGETS = (Shape.SCORE, Shape.PREDICTION)
_NOUNS = {"feature_norm": "a row's norm", "target_bound": "a target's size"}


def known_limit(spec: MatchSpec, options: Options, key: str) -> float:
    """The user's `feature_norm` or `target_bound`, or else a generator's promise."""
    declared, dataset = getattr(options, key), spec.supply.dataset
    found, name = float(getattr(spec.supply, key)), spec.adversary.name
    if declared is None:
        return found * NORM_SLACK if dataset is None else math.inf
    if found > declared * NORM_SLACK:
        if dataset is None:
            problem = f"'{name}' promises only {found:.10g}. Change the adversary's own limit."
        else:
            sizes = norms_of(dataset.features) if key == "feature_norm" else dataset.targets
            place = dataset.locate(int(np.abs(np.asarray(sizes)).argmax()))
            problem = (
                f"{place} has {found:.10g}. Give a limit that holds for every possible row. "
                + BEFOREHAND
            )
        message = f"'{key}' limits {_NOUNS[key]} to {declared:g}, but {problem}"
        raise InputError(message, key=("certify", key))
    return float(declared * NORM_SLACK)


def untuned(spec: MatchSpec, feature_norm: float, target_bound: float) -> MatchSpec:
    """The same matches with these limits in place of the file's own."""
    supply = spec.supply
    if supply.dataset is None or min(supply.feature_norm, supply.target_bound) == math.inf:
        return spec

    def within(most: float) -> Game:
        # A whole new game, as its domain and its loss are told the limits too.
        limited = dataclasses.replace(
            supply, feature_norm=min(feature_norm, most), target_bound=min(target_bound, most)
        )
        return spec.sweep_point.rules.game(spec.game.rounds, limited, spec.adversary.plugin)

    try:
        game = within(math.inf)
        fresh(spec.learner.plugin, seed=0, repeat=1).start(game)
    except Exception:
        game = within(_STAND_IN)
    return dataclasses.replace(spec, game=game)


def copied_limits(dataset: Dataset, problem: BatchProblem, options: Options) -> Iterator[str]:
    """Warnings of limits that look copied from the file: odd numbers that few rows attain."""
    limits = []
    if problem.shape is Shape.CHOICE:
        low, high = problem.range
        limits = [("range", -low, -dataset.features), ("range", high, dataset.features)]
    elif problem.shape is not Shape.POINT_LABEL:
        if norm := options.feature_norm:
            limits.append(("feature_norm", norm, norms_of(dataset.features)))
        if (bound := options.target_bound) and problem.shape in REAL_TARGETS:
            limits.append(("target_bound", bound, np.abs(np.asarray(dataset.targets))))
    for key, limit, values in limits:
        is_round = float(f"{limit:.{2 if limit % 1 else 4}g}") == limit
        if not is_round and 1 <= np.isclose(values, limit, 1e-8, 0).sum() <= 1 + values.size / 200:
            yield (
                f"'{key}' is just what the most extreme row of the file reaches. If it was "
                "read off the file, the certificates are void. Give a limit that is known "
                "beforehand to hold for every possible row."
            )
