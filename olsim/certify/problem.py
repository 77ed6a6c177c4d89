"""What is fixed about a pairing before its rows are seen, and the refusals that follow from it."""

import dataclasses
import filecmp
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from olsim.certify import criteria
from olsim.certify.kernels import norms_of
from olsim.certify.options import Options
from olsim.core.copies import fresh, plugins_within
from olsim.core.parameters import DataSource, parameters_of
from olsim.core.plugin import kind_of
from olsim.data.dataset import headings_of
from olsim.errors import BEFOREHAND, InputError
from olsim.games.classification.roles import ClassificationGame
from olsim.games.convex.roles import ConvexGame
from olsim.games.experts.roles import ExpertsGame
from olsim.scenario import MatchSpec

# What a learner is told of a limit that nobody declared, if it will not start without one.
_STAND_IN = 2.0**40
_NOUNS = {"feature_norm": "a row's norm", "target_bound": "a target's size"}


class Problem:
    """`shape` is "experts", "classification", or a convex loss's `targets`.

    `criterion` is the loss that is certified unless a method names another: `bounded`, the game's
    own convex loss, or `clipped`. `untuned` is the pairing with nothing read off the rows.
    """

    def __init__(self, spec: MatchSpec, options: Options) -> None:
        self.spec, self.options, self.game = spec, options, spec.game
        self.assumptions = [
            _source_of_rows(spec),
            "The game, the learner and every setting were chosen without looking at these rows.",
        ]
        _refuse_other_games(spec)
        _refuse_a_preview(spec)
        self.sizes = sorted(set(options.sizes or [self.game.rounds]))
        if self.sizes[-1] > self.game.rounds:
            raise InputError(
                f"'sizes' goes up to {self.sizes[-1]:,}, but a match has {self.game.rounds:,} "
                "rounds. Use smaller sizes, or more rounds.",
                key=("certify", "sizes"),
            )
        # As many as were played, so that the test's noise is not far above the bound's slack.
        usual = min(max(self.game.rounds, 10_000), 1_000_000)
        self.test_size = usual if options.test_size is None else options.test_size
        self.untuned, self.feature_norm = spec, math.inf
        self.clipped: criteria.Criterion | None = None
        self.bounded: criteria.Criterion | None
        if self.game.kind == "convex":
            self._settle_convex()
            return
        self.shape = self.game.kind
        experts = self.shape == "experts"
        self.criterion = criteria.expert_loss(self.game) if experts else criteria.POINT_ERROR
        self.bounded = self.criterion

    @property
    def finite(self) -> bool:
        return self.shape in ("experts", "classification")

    @property
    def intercept(self) -> bool:
        """Whether the rows' last feature is a 1 that the adversary added to its file's."""
        added = getattr(self.spec.adversary.plugin, "intercept", False) is True
        return added and self.spec.supply.dataset is not None

    @property
    def columns(self) -> tuple[str, ...]:
        """The names that the file gives its features."""
        dataset = self.spec.supply.dataset
        names = () if dataset is None else headings_of(dataset)
        return names[:-1] if self.intercept else names

    def suspicions(self) -> Iterator[str]:
        """Warnings of limits that look copied from the file: odd numbers that few rows attain."""
        dataset, limits = self.spec.supply.dataset, []
        if dataset is not None and self.shape == "experts":
            low, high = self.game.range
            limits = [("range", -low, -dataset.features), ("range", high, dataset.features)]
        elif dataset is not None and not self.finite:
            if norm := self.options.feature_norm:
                limits.append(("feature_norm", norm, norms_of(dataset.features)))
            if (bound := self.options.target_bound) and self.shape == "real":
                limits.append(("target_bound", bound, np.abs(np.asarray(dataset.targets))))
        for key, limit, values in limits:
            is_round = float(f"{limit:.{2 if limit % 1 else 4}g}") == limit
            if (
                not is_round
                and 1 <= np.isclose(values, limit, 1e-8, 0).sum() <= 1 + values.size / 200
            ):
                yield (
                    f"'{key}' is just what the most extreme row of the file reaches. If it was "
                    "read off the file, the certificates are void. Give a limit that is known "
                    "beforehand to hold for every possible row."
                )

    def _settle_convex(self) -> None:
        game, clip = self.game, self.options.clip
        self.shape = game.loss.targets
        self.feature_norm = self._limit("feature_norm")
        target_bound = self._limit("target_bound") if self.shape == "real" else game.target_bound
        self.bounded = criteria.bounded_loss(game, self.feature_norm, target_bound)
        if clip is not None:
            self.clipped = criteria.clipped_loss(game.loss, clip)
        criterion = (
            criteria.MARGIN_ERROR if self.shape == "binary" else self.clipped or self.bounded
        )
        if criterion is None:
            raise InputError(self.why_unbounded(target_bound), key=("game", "loss"))
        self.criterion = criterion
        if self.clipped is None and self.shape == "real" and self.bounded is not None:
            self.clipped = criteria.clipped_loss(game.loss, self.bounded.high)
        if self.spec.supply.dataset is not None:
            self.untuned = _untuned(self.spec, self.feature_norm, target_bound)

    def why_unbounded(self, target_bound: float = 1.0) -> str:
        unknown = {
            'a bounded domain in [game], such as { kind = "ball", radius = 1 }': (
                self.game.domain.radius
            ),
            "'feature_norm' in [certify]": self.feature_norm,
            "'target_bound' in [certify]": target_bound if self.shape == "real" else 1.0,
        }
        needs = " and ".join(text for text, limit in unknown.items() if math.isinf(limit))
        clip = "'clip' in [certify] to certify the loss clipped at that value"
        return (
            f"The loss '{kind_of(self.game.loss)}' is unbounded here, and a certificate needs a "
            f"bounded loss. {f'Give {needs}; or set' if needs else 'Set'} {clip}. {BEFOREHAND}"
        )

    def _limit(self, key: str) -> float:
        """A limit on the rows that was not read off them: the user's, or a generator's promise."""
        declared, dataset = getattr(self.options, key), self.spec.supply.dataset
        found, name = getattr(self.game, key), self.spec.adversary.name
        if declared is None:
            return found * criteria.NORM_SLACK if dataset is None else math.inf
        if found > declared * criteria.NORM_SLACK:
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
        return float(declared * criteria.NORM_SLACK)


def _source_of_rows(spec: MatchSpec) -> str:
    """The assumption on which every certificate rests; or a refusal, if it is plainly false."""
    entry = spec.adversary
    plugin, name = entry.plugin, entry.name
    if plugin.behaviour not in ("iid", "oblivious"):
        raise InputError(
            f"'{name}' is an adaptive adversary, so its moves have no distribution and there is no "
            "risk to certify. Use an i.i.d. generator or shuffled rows, or remove [certify].",
            key=entry.key,
        )
    if spec.supply.dataset is not None and getattr(plugin, "scale", False):
        raise InputError(
            f"With 'scale', each row that '{name}' plays depends on those before it, so they are "
            "not i.i.d. Remove 'scale', and scale the file by numbers that do not come from it.",
            key=(*entry.key, "scale"),
        )
    dataset, listed = spec.supply.dataset, getattr(plugin, "one_hot", None)
    if dataset and dataset.categories and not (isinstance(listed, dict) and all(listed.values())):
        raise InputError(
            "The features of 'one_hot' are read off the rows, which voids a certificate. List the "
            'categories that were known beforehand, as in one_hot = { region = ["east", "west"] }.',
            key=(*entry.key, "one_hot"),
        )
    if getattr(plugin, "shuffle", False) is True:
        return (
            "The rows are i.i.d. draws from the distribution on which the predictor will be used. "
            "They were shuffled, which does not make them so."
        )
    if getattr(plugin, "iid", False) is True:
        return (
            "The rows, in the order of the file, are i.i.d. draws from the distribution on which "
            "the predictor will be used. The scenario declares this, and olsim cannot check it."
        )
    if plugin.behaviour == "iid":
        return f"The rows are i.i.d. draws from '{name}', as it declares."
    if "shuffle" in parameters_of(type(plugin)):
        way_out = "Set shuffle = true, or iid = true if they are independent draws as they stand."
    else:
        way_out = 'Use an i.i.d. generator, which declares behaviour = "iid", or shuffled rows.'
    raise InputError(
        f"'{name}' plays its rows in a fixed order, in which a certificate can be false. {way_out}",
        key=entry.key,
    )


def _refuse_other_games(spec: MatchSpec) -> None:
    game = spec.game
    if not isinstance(game, ExpertsGame | ClassificationGame | ConvexGame):
        raise InputError(
            "Certificates are for the experts and convex games, and for classification with a "
            "finite class. Choose one of those, or remove [certify].",
            key="game",
        )
    if spec.supply.sleeping:
        raise InputError(
            "An expert that sleeps has no loss on some rows, and so no risk. Fill in the missing "
            "cells with a number fixed beforehand, or leave out their columns.",
            key=spec.adversary.key,
        )


def _refuse_a_preview(spec: MatchSpec) -> None:
    """Refuses a learner or a class that is itself made from the file that is replayed."""
    played = _sources(spec.adversary.plugin)
    holders = (spec.learner.key, spec.learner.plugin), (("game",), spec.sweep_point.rules)
    for key, plugin in holders:
        if any(_same(mine, theirs) for mine in _sources(plugin) for theirs in played):
            raise InputError(
                f"The {key[0] if key else 'learner'} reads the file that "
                f"'{spec.adversary.name}' plays, so it starts from a prior that saw the bound's "
                "data. Give it other rows.",
                key=key,
            )


def _sources(plugin: Any) -> list[Any]:
    return [
        source
        for part in plugins_within(plugin)
        for name, parameter in parameters_of(type(part)).items()
        if DataSource in (parameter.annotation, *getattr(parameter.annotation, "__args__", ()))
        and (source := getattr(part, name, None)) is not None
    ]


def _same(one: Any, other: Any) -> bool:
    if not (isinstance(one, str) and isinstance(other, str)):
        return one is other
    files = os.path.isfile(one) and os.path.isfile(other)
    return filecmp.cmp(one, other, shallow=False) if files else one == other


def _untuned(spec: MatchSpec, feature_norm: float, target_bound: float) -> MatchSpec:
    def within(most: float) -> Any:
        # A whole new game, as its domain and its loss are told the limits too.
        supply = dataclasses.replace(
            spec.supply,
            feature_norm=min(feature_norm, most),
            target_bound=min(target_bound, most),
        )
        return spec.sweep_point.rules.game(spec.game.rounds, supply, spec.adversary.plugin)

    try:
        game = within(math.inf)
        fresh(spec.learner.plugin, seed=0, repeat=1).start(game)
    except Exception:
        game = within(_STAND_IN)
    return dataclasses.replace(spec, game=game)
