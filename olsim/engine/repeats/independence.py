"""Finds whether a game's and its players' last words depend on how the rounds went.

Their plain methods are called with `UNKNOWN` in place of all that a round can change. If what they
return holds no trace of it, it is the same in every repeat.
"""

import functools
from collections.abc import Iterable
from typing import NoReturn, cast

import numpy as np

from olsim.core.comparator import Comparator
from olsim.core.game import Match
from olsim.core.totals import Total
from olsim.engine.rounds import RoundLoop
from olsim.engine.verdicts import bounds_of, guarantees_of


class Dependent(BaseException):
    """Something depends on the rounds. It is no Exception, lest a plugin's own code catch it."""


class _Unknown:
    """It may be copied, indexed and computed with, but whatever would learn of it raises."""

    def _same(self, *_: object, **keywords: object) -> "_Unknown":
        return self

    def _refuse(self, *_: object, **keywords: object) -> NoReturn:
        raise Dependent

    __getattr__ = __call__ = __getitem__ = __add__ = __sub__ = __mul__ = __truediv__ = _same
    __bool__ = __float__ = __index__ = __len__ = __iter__ = __array__ = __repr__ = _refuse
    __eq__ = __hash__ = _refuse
    __array_ufunc__ = __array_function__ = __array_interface__ = __array_struct__ = None


UNKNOWN = _Unknown()


def fixed_parts(
    loop: RoundLoop, changing: Iterable[tuple[object, str]], model: Match
) -> tuple[Total | None, list[np.ndarray | None]]:
    """The total whose best entry is the comparator, and each claim's bound at the recorded rounds.

    Raises Dependent, or another error, unless all else that concludes a match is the same in every
    repeat. It spoils the loop's objects. `changing` are their attributes that a round can change.
    """
    for owner, name in changing:
        vars(owner)[name] = UNKNOWN
    chosen: dict[int, tuple[Total, Comparator]] = {}
    for total in loop.vector_sums:
        vars(total)["best"] = functools.partial(_best, total, chosen)
    rules, comparator = loop.rules, loop.rules.comparator()
    if comparator is not None and id(comparator) not in chosen:
        raise Dependent
    counts = ("loss", "comparator_loss", "mistakes", "updates")
    known = {name: getattr(model, name) for name in Match.__dataclass_fields__}
    known |= {name: UNKNOWN for name in (*counts, "measures") if known[name] is not None}
    facts = rules.facts(Match(**known))
    players = loop.learner, loop.adversary
    # `repr` meets an UNKNOWN however deep it lies.
    repr([rules.loss_range(), rules.extra_results(facts), *(p.extra_results() for p in players)])
    bounds: list[np.ndarray | None] = []
    for guarantee in (one for player in players for one in guarantees_of(player, facts)):
        repr(guarantee)
        if guarantee.against is not None and not guarantee.not_applicable:
            raise Dependent
        bounds.append(
            None if guarantee.not_applicable else bounds_of(guarantee, loop.recorded_rounds)
        )
    return None if comparator is None else chosen[id(comparator)][0], bounds


def _best(total: Total, chosen: dict[int, tuple[Total, Comparator]], name: str) -> Comparator:
    unknown = cast(np.ndarray, UNKNOWN)
    comparator = Comparator(name=name, totals=unknown, point=unknown)
    chosen[id(comparator)] = total, comparator
    return comparator
