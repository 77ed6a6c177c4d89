"""Plays one plugin in the matches that the checks need."""

import contextlib
import dataclasses
import functools
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from olsim.authoring import arenas
from olsim.authoring.arenas import Table
from olsim.authoring.scripts import PATTERNS, scripted
from olsim.core.plugin import Plugin
from olsim.core.validation import InvalidMove
from olsim.engine.match import Match
from olsim.errors import InputError
from olsim.registry.catalogue import Catalogue
from olsim.scenario import Document, MatchSpec, PlayerSpec, SweepPoint, pair
from olsim.scenario.builder import Builder
from olsim.scenario.keys import kind_in
from olsim.scenario.sweep_point import rules_from

# A short match has the first of these lengths that both players accept.
SHORT, LONG = (60, 20), 1000


@dataclass(frozen=True)
class Bout:
    """A pairing of the plugin, and the words that say which."""

    spec: MatchSpec
    table: Table
    words: str

    @property
    def on_prices(self) -> bool:
        return self.spec.game.kind == "convex" and self.spec.game.loss.takes_relatives

    def with_player(self, role: str, plugin: Any) -> "Bout":
        changes: dict[str, Any] = {role: PlayerSpec(self.spec.names[role], plugin)}
        return dataclasses.replace(self, spec=dataclasses.replace(self.spec, **changes))


class Played(Match):
    """A finished match. `raised` is the exception that ended its rounds, if one did."""

    raised: Exception | None = None

    def __init__(self, bout: Bout, repeat: int = 1, *, compiled: bool = False) -> None:
        super().__init__(bout.spec, repeat, compiled=compiled)
        self.bout = bout
        self.result = self.play()
        self.error: str | None = self.result.record["error"]

    def _play_rounds(self) -> None:
        try:
            super()._play_rounds()
        except Exception as error:
            self.raised = error
            raise


class Trial:
    """`settings` are the plugin's parameters, and under "game" the keys to fix in every game."""

    def __init__(
        self, subject: Any, plays: str, settings: Mapping[str, Any], catalogue: Catalogue
    ) -> None:
        self.subject, self.catalogue = subject, catalogue
        cls = cast(Any, type(subject) if isinstance(subject, Plugin) else subject)
        self.cls = cls
        self.name, self.role, self.plays = kind_in(subject), cls.role, plays
        self.other_role = "adversary" if self.role == "learner" else "learner"
        example = example_of(self.cls)
        self.fixed = dict(example.pop("game", {})) | dict(settings.get("game", {}))
        self.parameters = (example if subject is self.cls else {}) | dict(settings)
        self.parameters.pop("game", None)
        self.refusals: list[str] = []
        self._rules: dict[str, Any] = {}

    def _builder(self, cls: type, rules: Any = None) -> Builder:
        """Files that a class's example names lie beside the class."""
        path = None
        with contextlib.suppress(OSError, TypeError):
            path = Path(inspect.getfile(cls))
        return Builder(Document({}, path), self.catalogue, rules)

    def bout(self, game: Table, opponent: str | type, rounds: int | None = None) -> Bout | None:
        """Against a pattern or a class. None if the game or either player refuses."""
        for length in (rounds,) if rounds else SHORT:
            try:
                return self._bout(game | self.fixed | {"kind": self.plays}, opponent, length)
            except InputError as error:
                if error.key != ("game",):  # which only says that a size was left out
                    self.refusals.append(str(error))
        return None

    def _bout(self, table: Table, opponent: str | type, rounds: int) -> Bout:
        game = arenas.in_words({"kind": self.plays} | table)
        if game not in self._rules:
            self._rules[game] = rules_from(table, self._builder(self.cls))
        rules = self._rules[game]
        keys = self.parameters | {"kind": self.subject}
        players = {
            self.role: PlayerSpec(self.name, self._builder(self.cls, rules).build(self.role, keys))
        }
        if isinstance(opponent, str):
            other = PlayerSpec(f"{opponent} script", scripted(self.other_role, rules, opponent))
        else:
            keys = example_of(opponent) | {"kind": opponent}
            keys.pop("game", None)
            other = PlayerSpec(
                kind_in(keys), self._builder(opponent, rules).build(self.other_role, keys)
            )
        players[self.other_role] = other
        sweep_point = SweepPoint(
            rules=rules,
            learners=[players["learner"]],
            adversaries=[],
            rounds=rounds,
            repeats=1,
            seed=0,
            record="all" if rounds <= LONG else LONG,
        )
        try:
            (spec,) = pair(sweep_point, players["adversary"])
        except InputError as error:
            if error.key != ("rounds",):
                raise
            (spec,) = pair(dataclasses.replace(sweep_point, rounds=None), players["adversary"])
        length = f"{spec.game.rounds:,} round{'s' * (spec.game.rounds != 1)}"
        return Bout(spec, table, f"against '{other.name}' for {length} of the game {game}")

    @functools.cached_property
    def usual(self) -> str:
        """The pattern of ordinary matches: random numbers, or bits if the plugin declines those."""
        first = self._accepted("random")[:1]
        return "bits" if any(Played(bout).declined for bout in first) else "random"

    @functools.cached_property
    def ordinary(self) -> list[Bout]:
        """A short match in each standard game that the plugin accepts."""
        return self._accepted(self.usual)

    def _accepted(self, pattern: str) -> list[Bout]:
        found = {}
        for standard in arenas.STANDARD.get(self.plays, ()):
            bouts = (self.bout(game, pattern) for game in arenas.resized(standard))
            if bout := next(filter(None, bouts), None):
                found[bout.words] = bout
        accepted = list(found.values())
        # An adversary cannot be taken to mean its vectors as prices, unless it plays nothing else.
        general = [bout for bout in accepted if self.role == "learner" or not bout.on_prices]
        return general or accepted

    @functools.cached_property
    def chief(self) -> list[Bout]:
        """A long match for each shape of round: with features shown first, or without."""
        first: dict[type, Bout] = {}
        for bout in self.ordinary:
            first.setdefault(type(bout.spec.adversary.plugin), bout)
        return [self.bout(bout.table, self.usual, LONG) or bout for bout in first.values()]

    @functools.cached_property
    def ordinary_matches(self) -> list[Played]:
        return [Played(bout) for bout in self.ordinary]

    @functools.cached_property
    def chief_matches(self) -> list[Played]:
        return [Played(bout) for bout in self.chief]

    @functools.cached_property
    def compiled_matches(self) -> list[Played]:
        return [Played(bout, compiled=True) for bout in self.chief]

    @functools.cached_property
    def extreme_matches(self) -> list[Played]:
        bouts = {bout.words: bout for bout in self._extreme_bouts() if bout}
        return [Played(bout) for bout in bouts.values()]

    def _extreme_bouts(self) -> Iterator[Bout | None]:
        for table in (bout.table for bout in self.ordinary):
            yield self.bout(table, self.usual, 1)
            yield from (self.bout(table, pattern) for pattern in PATTERNS[1:])
            for change in arenas.EXTREME[self.plays]:
                yield from (self.bout(table | change, p) for p in (self.usual, "one-sided"))

    @functools.cached_property
    def rival_matches(self) -> list[Played]:
        """Against each plugin of the catalogue that can play."""
        rivals = [
            cls
            for cls in self.catalogue.classes
            if cls.role == self.other_role and self.plays in self.catalogue.games_of(cls)
        ]
        bouts = (self.bout(bout.table, rival) for bout in self.ordinary for rival in rivals)
        matches = [Played(bout) for bout in bouts if bout]
        # A rival's vectors need not be prices, and then any portfolio may be ruined.
        return [m for m in matches if not (m.bout.on_prices and isinstance(m.raised, InvalidMove))]

    def at_fault(self, match: Played) -> bool:
        """Whether a match failed, and neither by the opponent's doing nor on purpose."""
        if match.error is None or match.declined:
            return False
        return not match.error.startswith(f"The {self.other_role} ")


def example_of(cls: type) -> dict[str, Any]:
    example = getattr(cls, "check_with", {})
    if not isinstance(example, Mapping) or not isinstance(example.get("game", {}), Mapping):
        raise InputError(
            f"'check_with' of {cls.__name__} should be a dict of its parameters, with the game's "
            'keys in a dict under "game".'
        )
    return dict(example)
