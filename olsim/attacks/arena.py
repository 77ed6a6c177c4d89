"""One learner in one game, ready to meet any sequence of moves."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import numpy as np
import pydantic

from olsim.attacks.moves import Labels, Losses, Moves, Relatives, Vectors
from olsim.attacks.tapes import Tape
from olsim.core.players import Supply
from olsim.errors import InputError
from olsim.scenario import MatchSpec, PlayerSpec, Scenario, SweepPoint, pair
from olsim.scenario.builder import Builder

MOST_NUMBERS = 2_000_000
_Size = Annotated[float, pydantic.Field(ge=1e-100, le=1e100)]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """The settings of an attack. None leaves one to the game."""

    budget: Annotated[int, pydantic.Field(gt=0)] | None = None
    work_limit: Annotated[int, pydantic.Field(gt=0)] = 2_000_000
    realisable: bool | None = None
    norm: _Size | None = None
    target_bound: _Size | None = None
    compiled: bool = True


class Arena:
    """What the scenario leaves open, its first adversary may supply: rounds, sizes and limits."""

    def __init__(
        self, scenario: Scenario, sweep_point: SweepPoint, learner: PlayerSpec, options: Options
    ) -> None:
        self.scenario, self.options = scenario, options
        self.builder = Builder(scenario.document, scenario.catalogue, sweep_point.rules)
        rules = sweep_point.rules
        outline: Any = rules.outline()
        if rules.kind not in ("classification", "experts", "convex"):
            raise InputError(f"The {rules.kind} game cannot be attacked.", key=("game", "kind"))
        if not getattr(outline, "finite", True):
            raise InputError(
                "An infinite class has no game tree to search. Its worst case is a mistake in "
                "every round: see it with `olsim play` and the adversary 'bisection'.",
                key=("game", "class"),
            )
        hint = _hint(sweep_point)
        self.open_ended = sweep_point.rounds is None and rules.kind == "classification"
        rounds = 2 * outline.points if self.open_ended else sweep_point.rounds or hint.rounds
        if rounds is None:
            raise InputError("An attack needs 'rounds'. Put, say, rounds = 100 at the top.")
        self.rounds: int = rounds
        self.sweep_point = dataclasses.replace(sweep_point, learners=[learner], rounds=rounds)
        promise = _promise(outline, hint, options)
        numbers = rounds * (promise.width or 2)
        if numbers > MOST_NUMBERS:
            raise InputError(
                f"A sequence of {rounds:,} rounds has {numbers:,} numbers here, but an attack "
                f"searches at most {MOST_NUMBERS:,}. Lower 'rounds', or make the game smaller.",
                key="rounds",
            )
        self.limit(promise)

    def limit(self, promise: Supply, moves: Callable[[Any], Moves] | None = None) -> None:
        """Settle the game and its moves. The learner may refuse them."""
        self.promise = promise
        self.game: Any = self.sweep_point.rules.game(
            self.rounds, promise, Tape(np.zeros(0), promise)
        )
        self.moves = moves(self.game) if moves else self._moves()
        self.taped()

    def _moves(self) -> Moves:
        if self.game.kind == "classification":
            return Labels(self.game, realisable=self.options.realisable is not False)
        if self.game.kind == "experts":
            return Losses(self.game)
        return (Relatives if self.game.loss.takes_relatives else Vectors)(self.game)

    def taped(self) -> MatchSpec:
        """Against a new tape."""
        tape = self.moves.tape(np.tile(self.moves.rest, (self.rounds, 1)), self.promise)
        return pair(self.sweep_point, PlayerSpec("attack", tape))[0]

    def replayed(self, rows: np.ndarray) -> MatchSpec:
        """Against these moves, played by the ordinary `replay` adversary."""
        table = {"kind": "replay", "file": self.moves.source(rows), **self.moves.replay_keys()}
        sweep_point = dataclasses.replace(self.sweep_point, rounds=len(rows))
        (spec,) = pair(sweep_point, PlayerSpec("attack", self.builder.build("adversary", table)))
        # What the readers say about the order of rows is meant for data.
        dataset: Any = spec.supply.dataset
        quiet = dataclasses.replace(dataset, warnings=(), notes=())
        return dataclasses.replace(spec, supply=dataclasses.replace(spec.supply, dataset=quiet))

    def rivals(self) -> Iterator[MatchSpec]:
        """Against the scenario's adversaries, and any other that plays here with no settings."""
        sweep_point = dataclasses.replace(self.sweep_point, record="all")
        classes = [
            cls
            for cls in self.scenario.catalogue.classes
            if cls.role == "adversary" and getattr(cls, "plays", None) == self.game.kind
        ]
        rivals: list[Any] = [*sweep_point.adversaries, *sorted(classes, key=lambda cls: cls.kind)]
        for rival in rivals:
            with contextlib.suppress(InputError):
                if not isinstance(rival, PlayerSpec):
                    rival = PlayerSpec(rival.kind, self.builder.build("adversary", rival))
                yield pair(sweep_point, rival)[0]


def _hint(sweep_point: SweepPoint) -> Supply:
    if not sweep_point.adversaries or sweep_point.rules.kind == "classification":
        return Supply()
    alone = dataclasses.replace(
        sweep_point, learners=sweep_point.learners[:1], rounds=sweep_point.rounds or 1
    )
    return pair(alone, sweep_point.adversaries[0])[0].supply


def _promise(outline: Any, hint: Supply, options: Options) -> Supply:
    if outline.kind != "convex" and (options.norm or options.target_bound):
        raise InputError("--norm and --target-bound limit the moves of the convex game only.")
    if outline.kind != "classification" and options.realisable is not None:
        raise InputError("--realisable and --any-labels are for the classification game only.")
    if outline.kind == "classification":
        return Supply()
    key = "experts" if outline.kind == "experts" else "dimension"
    width = getattr(outline, key) or hint.width
    if width is None:
        raise InputError(f"An attack needs the game's '{key}'. Put, say, {key} = 2.", key="game")
    if outline.kind == "experts":
        return Supply(width=width)
    norm, bound = (
        size if 0 < size < math.inf else 1.0 for size in (hint.feature_norm, hint.target_bound)
    )
    if outline.loss.takes_relatives:
        norm = 2 * math.sqrt(width)
    bound = 0.0 if outline.loss.targets == "none" else options.target_bound or bound
    return Supply(width=width, feature_norm=options.norm or norm, target_bound=bound)
