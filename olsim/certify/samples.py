"""The rows of a match, drawn again from its adversary alone, and rows that it never played."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from olsim.certify.duplicates import CELLS_AT_ONCE, chance_of_a_match, row_hashes
from olsim.core.boundary import index, number, row, vector
from olsim.core.copies import fresh, identity, stream
from olsim.core.plugin import Plugin
from olsim.errors import InputError
from olsim.scenario import MatchSpec

MOST_HELD = 2**24  # numbers; a larger sample is drawn again for each pass
Chunk = tuple[int, Any, np.ndarray]


class Sample:
    """`size` rows of `width` features, dense or CSR. A point of a class is a row with one 1.

    `chunks(length)` gives the rows in order. Each chunk may be overwritten by the next.
    """

    def __init__(self, size: int, width: int, chunks: Callable[[int], Iterator[Chunk]]) -> None:
        self.size, self.width, self.chunks = size, width, chunks
        self.row_cells = width
        self.blocks: dict[Any, list[Any]] = {}

    @classmethod
    def of(cls, rows: Any, targets: np.ndarray) -> "Sample":
        def chunks(length: int) -> Iterator[Chunk]:
            for first in range(0, len(targets), length):
                yield first, rows[first : first + length], targets[first : first + length]

        sample = cls(len(targets), rows.shape[1], chunks)
        sample.row_cells = getattr(rows, "nnz", rows.size) // len(targets) + 1
        return sample

    def head(self, count: int) -> tuple[Any, np.ndarray]:
        """The first rows: at most `count`, and no more than can be held."""
        return next(self.chunks(max(1, min(count, MOST_HELD // self.row_cells))))[1:]

    @functools.cached_property
    def hashes(self) -> np.ndarray:
        """One for each row with its target."""
        chunks = self.chunks(max(1, 16 * CELLS_AT_ONCE // self.row_cells))
        return np.concatenate([row_hashes(rows, targets) for _, rows, targets in chunks])

    @functools.cached_property
    def chance_of_a_match(self) -> float:
        """Estimated from the first rows, and taken as 0 if they are sparse."""
        rows, targets = self.head(100_000)
        return 0.0 if hasattr(rows, "nnz") else chance_of_a_match([*rows.T, targets])


def width_of(game: Any) -> int:
    sizes = {"experts": "experts", "classification": "points", "convex": "dimension"}
    return int(getattr(game, sizes[game.kind]))


def one_hot(points: np.ndarray, width: int) -> Any:
    from scipy.sparse import csr_array

    starts = np.arange(len(points) + 1)
    return csr_array((np.ones(len(points)), points.astype(np.int64), starts), (len(points), width))


class _Drawing:
    """Asks an adversary for its moves, showing it the same decision each time. Compiled."""

    def __init__(self, adversary: Any, game: Any, length: int) -> None:
        self.adversary, self.rounds, self.width = adversary, game.rounds, width_of(game)
        self.decision = np.full(self.width, 1 / self.width)
        self.decision.flags.writeable = False
        self.rows = np.zeros((length, 1 if game.kind == "classification" else self.width))
        self.targets = np.zeros(length)

    def play(self, first: int, last: int) -> int:
        for t in range(first, last + 1):
            self.draw(min(t, self.rounds), (t - 1) % len(self.targets))
        return last

    def draw(self, t: int, place: int) -> None:
        features = self.rows[place]
        features[:] = 0.0
        features += row(self.adversary.respond(t, self.decision), "respond")

    def drawn(self, count: int) -> tuple[Any, np.ndarray]:
        return self.rows[:count], self.targets[:count]


class _DrawingLabelled(_Drawing):
    def draw(self, t: int, place: int) -> None:
        features = self.rows[place]
        features[:] = 0.0
        features += row(self.adversary.show(t), "show")
        self.targets[place] = number(self.adversary.respond(t, self.decision), "respond")


class _DrawingLosses(_Drawing):
    def draw(self, t: int, place: int) -> None:
        self.rows[place][:] = vector(self.adversary.respond(t, self.decision), "respond")


class _DrawingPoints(_Drawing):
    def draw(self, t: int, place: int) -> None:
        self.rows[place, 0] = index(self.adversary.show(t), "show")
        self.targets[place] = number(self.adversary.respond(t, 0.5), "respond")

    def drawn(self, count: int) -> tuple[Any, np.ndarray]:
        return one_hot(self.rows[:count, 0], self.width), self.targets[:count]


def _chunks(
    started: Callable[[], Any], game: Any, size: int, length: int, compiled: bool
) -> Iterator[Chunk]:
    if game.kind == "convex":
        kind = _Drawing if game.loss.targets == "none" else _DrawingLabelled
    else:
        kind = _DrawingLosses if game.kind == "experts" else _DrawingPoints
    length, given = min(length, size), 0
    for fast in (True, False) if compiled else (False,):
        drawing = kind(started(), game, length)
        # Whatever goes wrong in compiled code, Python draws again and shows the real error.
        with contextlib.suppress(*[Exception] * fast):
            drawing.play(1, 1)
            player = _compiled(drawing) if fast else drawing
            for first in range(0, size, length):
                last = min(first + length, size)
                if last > 1:
                    player.play(max(first + 1, 2), last)
                if first >= given:
                    given = last
                    yield first, *drawing.drawn(last - first)
            return


def _compiled(drawing: _Drawing) -> Any:
    from olsim.compiler.runtime.loop import Loop

    return Loop(drawing, Plugin, lambda: None)


def _drawn(started: Callable[[], Any], game: Any, size: int, compiled: bool) -> Sample:
    if game.kind == "convex" and size == game.rounds and (kept := started().rows_held(size)):
        return Sample.of(*kept)
    sample = Sample(size, width_of(game), lambda n: _chunks(started, game, size, n, compiled))
    if game.kind == "classification":
        sample.row_cells = 2
    return Sample.of(*sample.head(size)) if size * sample.row_cells <= MOST_HELD else sample


def _started(spec: MatchSpec, repeat: int) -> Any:
    adversary = fresh(spec.adversary.plugin, seed=spec.sweep_point.seed, repeat=repeat)
    adversary.start(spec.game)
    return adversary


def played_sample(spec: MatchSpec, repeat: int, compiled: bool) -> Sample:
    """The rows that every learner met in this repeat, in their order."""
    return _drawn(lambda: _started(spec, repeat), spec.game, spec.game.rounds, compiled)


def fresh_sample(
    spec: MatchSpec, repeat: int, size: int, played: Sample, compiled: bool
) -> Sample | None:
    """More rows from an i.i.d. generator; None if it only gives the rows that it played."""

    def started() -> Any:
        # The stream changes after `start`, which may have drawn the distribution itself.
        adversary = _started(spec, repeat)
        other = stream(spec.sweep_point.seed, repeat, f"test of {identity(adversary)}")
        adversary.rng.bit_generator.state = other.bit_generator.state
        return adversary

    sample = _drawn(started, spec.game, size, compiled)
    count = min(size, played.size, 1000)
    (rows, targets), (seen, seen_targets) = sample.head(count), played.head(count)
    same = rows.shape == seen.shape and not (rows != seen).sum() and (targets == seen_targets).all()
    return None if same else sample


def held_out(spec: MatchSpec, source: Any) -> tuple[Sample, Any]:
    """A test file and its dataset, read just as the adversary reads its own."""
    training, name = spec.supply.dataset, spec.adversary.name
    twin = fresh(spec.adversary.plugin, seed=0, repeat=1)
    if training is None or not hasattr(twin, "read"):
        raise InputError(
            f"'test' is a held-out file, but '{name}' replays no file to match it with. "
            "Remove 'test': olsim draws 'test_size' fresh rows from a generator."
        )
    if hasattr(twin, "held_out"):
        dataset = twin.held_out(source)
    else:
        # Its own `supply` then checks the rows against the game.
        twin.file, twin.distinct, twin.order = source, False, "file"
        if training.positive is not None:
            twin.positive = training.positive
        dataset = twin.supply(spec.game).dataset
    rows, width = dataset.features, training.features.shape[1]
    if dataset.sha256 == training.sha256:
        raise InputError(f"'test' holds the very rows that '{name}' plays. Name other rows.")
    if rows.shape[1] != width:
        raise InputError(
            f"{dataset.origin} has {rows.shape[1]:,} features, but {training.origin} has "
            f"{width:,}. Give both the same columns."
        )
    if not np.isfinite(rows.data if hasattr(rows, "nnz") else rows).all():
        raise InputError(f"{dataset.origin} has missing cells. Fill them in, or remove their rows.")
    if dataset.names != training.names and sorted(dataset.names) == sorted(training.names):
        rows = rows[:, [dataset.names.index(column) for column in training.names]]
    targets = np.zeros(rows.shape[0]) if dataset.targets is None else dataset.targets
    if spec.game.kind == "classification":
        rows, targets = one_hot(rows[:, 0], spec.game.points), 1.0 * (targets > 0)
    return Sample.of(rows, targets), dataset
