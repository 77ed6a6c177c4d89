"""A match played again, with a change that should make no difference.

The roles that are not under test give their recorded answers, so a difference is never theirs.
"""

import contextlib
import copy
import dataclasses
import itertools
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from types import MethodType
from typing import TypeGuard

import numpy as np

from olsim.authoring.matches import ROLES, Interceptor, PlayedMatch, snapshot, unchanged
from olsim.core.copies import plugins_within
from olsim.core.game import Game
from olsim.core.hooks.checks import HUGE, Call
from olsim.core.plugin import Plugin
from olsim.core.sparse import SparseRow


def replaying(match: PlayedMatch, roles: Iterable[str] = ROLES) -> Interceptor:
    """Gives the answers that these roles gave in a match."""
    answers: defaultdict[object, deque[object]] = defaultdict(deque)
    for call in (call for role in roles for call in match.calls_of(role)):
        answers[call.t, call.role, call.method].append(call.answer)

    def intercept(call: Call, method: MethodType) -> object:
        if not (recorded := answers[call.t, call.role, call.method]):
            return unchanged(call, method)
        with contextlib.suppress(Exception):  # It still runs, for its gauges and its guarantees.
            unchanged(call, method)
        return snapshot(recorded.popleft())

    return intercept


def altered(match: PlayedMatch, change: Callable[[Call], object]) -> PlayedMatch:
    """Both players replay a match, and `change` gives the answer to each call, from their own."""
    replay = replaying(match)
    return PlayedMatch(match.case, lambda call, f: change(call._replace(answer=replay(call, f))))


def restarted(match: PlayedMatch, role: str, others: list[str]) -> PlayedMatch:
    """The player starts from the state in which another match left it, with this match's coins."""
    used = PlayedMatch(match.case, repeat=2).factory.players[role]
    entry = getattr(match.case.spec, role)
    plugin, cls = copy.copy(entry.plugin), type(entry.plugin)

    def start(player: Plugin, game: Game) -> None:
        coins = [part.rng for part in plugins_within(player)]
        vars(player).update(vars(used))
        for part, rng in zip(plugins_within(player), coins, strict=False):
            part.rng = rng
        cls.start(player, game)

    plugin.__class__ = type(cls.__name__, (cls,), {"start": start})
    spec = dataclasses.replace(match.case.spec, **{role: dataclasses.replace(entry, plugin=plugin)})
    return PlayedMatch(match.case.with_spec(spec), replaying(match, others))


def questioned(match: PlayedMatch, *, may_draw: bool) -> PlayedMatch:
    """Before each prediction, the learner is asked for two more, one about another input."""
    replay = replaying(match, ["adversary"])
    shown = [call.arguments for call in match.calls if call.method == "predict"]
    later = itertools.cycle(shown[1:] + shown[:1])

    def intercept(call: Call, method: MethodType) -> object:
        if (call.role, call.method) == ("learner", "predict"):
            parts = (
                plugins_within(method.__self__)
                if may_draw and isinstance(method.__self__, Plugin)
                else ()
            )
            coins = [(part.rng.bit_generator, part.rng.bit_generator.state) for part in parts]
            method(*call.arguments)
            with contextlib.suppress(Exception):  # It need not answer beyond what was promised.
                method(*(HUGE * x if _is_vector(x) else x for x in next(later)))
            for bits, state in coins:
                bits.state = state
        return replay(call, method)

    return PlayedMatch(match.case, intercept)


def sparsened(match: PlayedMatch) -> PlayedMatch:
    """The adversary gives the same vectors, as `SparseRow`s."""
    replay = replaying(match, ["adversary"])

    def intercept(call: Call, method: MethodType) -> object:
        answer = replay(call, method)
        if call.role == "learner" or not _is_vector(answer):
            return answer
        indices = np.flatnonzero(answer).astype(np.int32)
        values = answer[indices]
        indices.flags.writeable = values.flags.writeable = False
        return SparseRow(indices, values, len(answer), 1.0)

    spec = match.case.spec
    spec = dataclasses.replace(spec, supply=dataclasses.replace(spec.supply, sparse=True))
    return PlayedMatch(match.case.with_spec(spec), intercept)


def _is_vector(value: object) -> TypeGuard[np.ndarray]:
    return isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind == "f"
