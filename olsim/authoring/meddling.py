"""Variants of a bout whose player is disturbed in a way that should change nothing."""

import contextlib
import copy
import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from olsim.authoring.scripts import HUGE, sparse_row
from olsim.authoring.trial import Bout
from olsim.core.copies import plugins_within

Call = tuple[str, tuple[Any, ...], Any]  # A method's name, its arguments and its answer.
_METHODS = {"learner": ("predict", "update"), "adversary": ("show", "respond")}


def _wrapped(bout: Bout, role: str, names: tuple[str, ...], around: Callable[..., Any]) -> Bout:
    """Each call of these methods becomes `around(method, player, *arguments)`."""
    plugin = copy.copy(getattr(bout.spec, role).plugin)
    cls = type(plugin)

    def wrapper(method: Any) -> Callable[..., Any]:
        def call(self: Any, *arguments: Any, **keywords: Any) -> Any:
            if keywords:  # The referee gives none, so this is the plugin calling itself.
                return method(self, *arguments, **keywords)
            return around(method, self, *arguments)

        return call

    methods = {name: wrapper(getattr(cls, name)) for name in names if hasattr(cls, name)}
    plugin.__class__ = type(cls.__name__, (cls,), methods)
    return bout.with_player(role, plugin)


def second_hand(bout: Bout, role: str, used: Any) -> Bout:
    """The player starts from the state in which `used` ended, with a new match's coins."""

    def start(method: Any, player: Any, game: Any) -> None:
        coins = [part.rng for part in plugins_within(player)]
        vars(player).update(vars(used))
        for part, rng in zip(plugins_within(player), coins, strict=False):
            part.rng = rng
        method(player, game)

    return _wrapped(bout, role, ("start",), start)


def questioned(bout: Bout) -> Bout:
    """Before each prediction, the learner is asked for two more, one about another input."""
    game = bout.spec.game

    def other(x: Any) -> Any:
        return HUGE * x if isinstance(x, np.ndarray) else (x + 1) % game.points

    def predict(method: Any, player: Any, *shown: Any) -> Any:
        method(player, *shown)
        with contextlib.suppress(Exception):  # It need not answer a question beyond the promise.
            method(player, *map(other, shown))
        return method(player, *shown)

    return _wrapped(bout, "learner", ("predict",), predict)


def watched(bout: Bout, role: str, calls: list[Call], written: list[str]) -> Bout:
    """Notes each of the player's calls, and the methods that changed an array they were given."""

    def watch(method: Any, player: Any, *arguments: Any) -> Any:
        before = copy.deepcopy(arguments)
        answer = method(player, *arguments)
        for old, new in zip(before, arguments, strict=True):
            if isinstance(old, np.ndarray) and old.tobytes() != new.tobytes():
                written.append(method.__name__)
        calls.append((method.__name__, before, copy.deepcopy(answer)))
        return answer

    return _wrapped(bout, role, _METHODS[role], watch)


def sparsened(bout: Bout) -> Bout:
    """The scripted adversary gives the same rows, as `SparseRow`s."""
    bout = _wrapped(bout, "adversary", ("row",), lambda row, player, t: sparse_row(row(player, t)))
    supply = dataclasses.replace(bout.spec.supply, sparse=True)
    return dataclasses.replace(bout, spec=dataclasses.replace(bout.spec, supply=supply))
