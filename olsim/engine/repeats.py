"""Plays a pairing's short repeats by rewinding one compiled loop, in place of making each anew."""

import pickle
import random
import time
from collections.abc import Iterator

import numpy as np

from olsim.compiler.analysis.sources import Sources, package_of
from olsim.compiler.runtime.loop import Loop
from olsim.compiler.runtime.snapshot import Snapshot
from olsim.core.copies import bits_of, plugins_within
from olsim.core.plugin import Plugin
from olsim.core.records import MatchRecord
from olsim.engine.agreement import differences
from olsim.engine.factory import MatchFactory
from olsim.engine.records import conclude
from olsim.engine.runner import BUILT_IN
from olsim.littlestone.search import TreeSearch
from olsim.scenario import MatchSpec
from olsim.storage.batch import MatchResult

_FEWEST_REPEATS, _MOST_ROUNDS = 10, 100_000
_PLAIN_METHODS = ("start", "guarantees", "extra_results", "comparator", "facts")


def has_short_repeats(spec: MatchSpec) -> bool:
    """Whether its first rounds are compiled too, as those of a rewound loop are.

    The scenario alone decides, so that no digit depends on which process plays which repeat.
    """
    return spec.sweep_point.repeats >= _FEWEST_REPEATS and spec.game.rounds <= _MOST_ROUNDS


class StartsDiffer(Exception):
    """A repeat's start is no copy of another's."""


class Rewinder:
    """A started match that plays any repeat but the first, whose moves are recorded.

    It gives the very numbers that a `Match` does. Raises StartsDiffer or CannotCompile.
    """

    def __init__(self, spec: MatchSpec) -> None:
        self._factory, other = MatchFactory(spec, 2), MatchFactory(spec, 3)
        before = _global_streams()
        self._loop = self._factory.new_loop()
        found = differences(self._loop, other.new_loop(), rounding=0.0)
        if before != _global_streams() or not all(one.is_generator for one in found):
            raise StartsDiffer
        if self._factory.pauses or any(map(self._has_drawn, self._factory.streams)):
            raise StartsDiffer
        if any(map(_has_shared_state, self._plugins())):
            raise StartsDiffer
        self._compiled = Loop(self._loop, Plugin, lambda: None)
        used = set(self._compiled.image.generators.values())
        if self._compiled.shares_objects or not used <= {p.rng for p, _ in self._factory.streams}:
            raise StartsDiffer
        self._streams = [(p.rng, owner) for p, owner in self._factory.streams if p.rng in used]
        for plugin, _ in self._factory.streams:
            if plugin.rng not in used:  # If it draws after the last round, a Match must play it.
                del plugin.rng
        self._start = Snapshot(self._compiled, caches=(TreeSearch,), generators=False)

    def _plugins(self) -> Iterator[Plugin]:
        for whole in (self._factory.rules, *self._factory.players.values()):
            yield from plugins_within(whole)

    def _has_drawn(self, stream: tuple[Plugin, str]) -> bool:
        bits = stream[0].rng.bit_generator
        new = bits_of(self._factory.spec.sweep_point.seed, self._factory.repeat, stream[1])
        return bits.state != new.state or getattr(bits.seed_seq, "n_children_spawned", 0) > 0

    def play(self, record: MatchRecord) -> MatchResult | None:
        """Play the repeat of this blank record. None if anything fails, which a Match explains."""
        spec = self._factory.spec
        self._start.restore()
        for generator, owner in self._streams:
            seeded = bits_of(spec.sweep_point.seed, record["repeat"], owner)
            generator.bit_generator.state = seeded.state
        try:
            began = time.perf_counter()
            record["rounds"] = self._compiled.play(1, spec.game.rounds)
            record["play_seconds"], record["mode"] = time.perf_counter() - began, "compiled"
            if self._compiled.python_calls:
                return None
            self._compiled.unpack()
            with np.errstate(all="ignore"):
                return conclude(record, self._loop).copied()
        except (Exception, SystemExit):
            return None


def rewinder_of(spec: MatchSpec) -> Rewinder | None:
    """None if each repeat has to be started anew."""
    try:
        with np.errstate(all="ignore"):
            return Rewinder(spec)
    except (Exception, SystemExit):
        return None


def _global_streams() -> object:
    return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002


def _has_shared_state(plugin: Plugin) -> bool:
    """Whether its plain methods reach a module's or a class's list, where they may keep results."""
    cls = type(plugin)
    if package_of(cls) in BUILT_IN:
        return False
    packages = frozenset([package_of(cls)])
    return any(Sources([cls], method, packages).shared for method in _PLAIN_METHODS)
