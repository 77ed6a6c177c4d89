"""The sequences that a search starts from, the likeliest first."""

import itertools
from collections.abc import Iterator

import numpy as np

from olsim.attacks.arena import Arena
from olsim.attacks.moves import Moves
from olsim.attacks.tapes import HEAVIEST, STYLES, Plan
from olsim.engine.match import Match

Candidate = tuple[np.ndarray, Plan]
# A first move of half size sets two experts swinging evenly, and a tiny one breaks a tie cheaply.
_OPENINGS = (0.5, 1.0, 0.01)
_LONG = 20_000  # rounds, past which a rival is worth compiling


def starts(arena: Arena, rng: np.random.Generator) -> Iterator[Candidate]:
    moves, rounds = arena.moves, arena.rounds
    styles = STYLES if moves.span and len(moves.rest) > 2 else [HEAVIEST]
    openings = _OPENINGS if moves.span else (1.0,)
    cycle = np.resize(moves.corners[::2], (rounds, len(moves.rest)))
    bases = [_opened(moves, cycle, size) for size in openings]
    for base, style in itertools.product(bases, styles):
        yield base, Plan(2, rounds, style)
    yield from _rivals(arena)
    lengths = np.unique(np.geomspace(1, rounds, 14).round().astype(int)).tolist()
    # Greedy play keeps the learner unsure, and a last run leaves it behind.
    for base, style, length in itertools.product(bases, styles, lengths):
        yield base, Plan(2, max(rounds - length, 1), style, hold=True)
    first, second = moves.corners[0], moves.corners[1 % len(moves.corners)]
    for length in lengths:
        for size, count in itertools.product(openings[:2], {2, len(moves.corners)}):
            turns = (np.arange(rounds) + length // 2) // length % min(count, len(moves.corners))
            yield _opened(moves, moves.corners[turns], size), Plan()
        for switch in sorted({length, rounds - length}):
            phases = np.where(np.arange(rounds)[:, np.newaxis] < switch, first, second)
            yield phases, Plan()
            yield phases, Plan(2 * switch + 1, rounds)
    for _ in range(8):
        yield moves.random(rng, rounds), Plan()
        yield moves.random(rng, rounds), Plan(1, rounds)


def _opened(moves: Moves, rows: np.ndarray, size: float) -> np.ndarray:
    rows = rows.copy()
    rows[:1] = moves.legal(moves.rest + size * (rows[:1] - moves.rest))
    return rows


def _rivals(arena: Arena) -> Iterator[Candidate]:
    """What other adversaries play against this learner."""
    for spec in arena.rivals():
        match = Match(spec, 0, compiled=arena.options.compiled and arena.rounds > _LONG)
        if decisions := match.play().decisions:
            rows = arena.moves.played(decisions)
            if rows.shape == (arena.rounds, len(arena.moves.rest)) and np.isfinite(rows).all():
                yield arena.moves.legal(rows), Plan()
