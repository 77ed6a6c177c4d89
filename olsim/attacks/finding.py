"""Chooses how to attack a learner, and says what the answer proves."""

import contextlib
import math
from dataclasses import dataclass, field, replace

import numpy as np

from olsim.attacks.arena import Arena
from olsim.attacks.game_tree import GameTree
from olsim.attacks.machine import Fails, Machine, Randomises, Unprovable
from olsim.attacks.moves import Bits, Labels, Vectors
from olsim.attacks.quick_machine import QuickMachine, Unsuited
from olsim.attacks.rollouts import LearnerFails, Rollouts
from olsim.attacks.search import Search
from olsim.engine.match import Events, Match
from olsim.errors import InputError

_FAILS = "The learner fails on this sequence."
_LONG = 20_000  # rounds, past which one match is worth compiling


@dataclass(frozen=True)
class Finding:
    """`proven` is the most that any sequence can cost, if that is known.

    `work` counts steps of the game tree or rollouts, and `shown` the rounds that matter.
    `shares` is the largest share of each bound that any sequence tried has used.
    """

    rows: np.ndarray
    method: str
    work: int
    note: str
    proven: float | None = None
    shown: int | None = None
    shares: dict[str, float] = field(default_factory=dict)


def find(arena: Arena, events: Events) -> Finding:
    with np.errstate(all="ignore"):
        if isinstance(arena.moves, Vectors) and arena.options.norm is None:
            _choose_features(arena)
        if arena.game.kind != "classification" or arena.options.realisable is False:
            return _by_search(arena, events)
        try:
            return _by_game_tree(arena, events, QuickMachine)
        except Unsuited:
            return _by_game_tree(arena, events, Machine)


def _by_game_tree(arena: Arena, events: Events, make: type[Machine]) -> Finding:
    tree, options = GameTree(arena.game.table, arena.rounds), arena.options
    known, machine = [], None
    try:
        machine = make(arena.taped(), options.work_limit, may_randomise=bool(options.realisable))
        path = tree.greedy(machine)
        known.append(tree.padded(path.moves))
        if path.loss < arena.rounds:
            path = tree.worst(machine)
    except Fails as failure:
        rows, work = tree.padded(failure.moves), machine.work if machine else 0
        if Match(arena.replayed(rows), compiled=False).play().record["error"]:
            return Finding(rows, "game-tree", work, _FAILS, shown=len(failure.moves))
        return _by_search(arena, events, known, "copies of the learner play differently from it")
    except Unprovable as reason:
        if isinstance(reason, Randomises) and not options.realisable and _takes_any_labels(arena):
            arena.moves = Labels(arena.game, realisable=False)
        return _by_search(arena, events, known, str(reason))
    proven: float | None = path.loss
    if path.for_ever:
        note = "No realisable sequence of any length is worse."
    else:
        note = f"No realisable sequence of {arena.rounds:,} rounds is worse. A longer one may be."
        if arena.open_ended:
            proven, note = None, f"{note} Set 'rounds' to choose the length."
    return Finding(
        tree.padded(path.moves), "game-tree", machine.work, note, proven, len(path.moves)
    )


def _takes_any_labels(arena: Arena) -> bool:
    """Whether the learner goes on once no hypothesis survives."""
    rows = np.resize([[0.0, 0.0], [0.0, 1.0]], (arena.rounds, 2))
    return not Match(arena.replayed(rows), compiled=False).play().record["error"]


def _choose_features(arena: Arena) -> None:
    """A learner that declines any vector, but takes those of 0s and 1s, is attacked with those."""
    if _declines_random_moves(arena):
        vectors = arena.promise
        bits = replace(vectors, feature_norm=math.sqrt(arena.game.dimension))
        with contextlib.suppress(InputError):
            arena.limit(bits, Bits)
            if not _declines_random_moves(arena):
                return
        arena.limit(vectors)


def _declines_random_moves(arena: Arena) -> bool:
    spec = arena.taped()
    tape = spec.adversary.plugin
    tape.moves[:] = arena.moves.random(np.random.default_rng(0), arena.rounds)
    match = Match(spec, compiled=arena.options.compiled and arena.rounds > _LONG)
    match.play()
    return match.declined


def _by_search(
    arena: Arena, events: Events, known: list[np.ndarray] | None = None, reason: str = ""
) -> Finding:
    rollouts = None
    try:
        rollouts = Rollouts(arena, events)
        search = Search(arena, rollouts)
        best = search.run(known or ())
    except LearnerFails as failure:
        return Finding(failure.rows, "rollouts", rollouts.count if rollouts else 1, _FAILS)
    if best.regret == -math.inf:  # It declined every sequence.
        return Finding(best.rows, "rollouts", rollouts.count, _FAILS)
    note = f"This is no proof: it is the worst of {rollouts.count:,} rollouts"
    note += f" with {arena.moves.description}."
    if rollouts.declined:
        note += f" The learner declined {rollouts.declined:,} of them."
    if reason:
        note += f" The exact search stopped, as {reason}."
    shares = {name: trial.shares[name][0] for name, trial in search.nearest.items()}
    return Finding(best.rows, "rollouts", rollouts.count, note, shares=shares)
