"""A run's matches by number, and the playing of one, wherever that happens."""

import bisect
import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from olsim.engine.factory import spaced_rounds
from olsim.engine.match import Events, Match
from olsim.registry.hooks import MatchLabel
from olsim.scenario import MatchSpec
from olsim.scenario.limits import saved_points
from olsim.storage.batch import MatchResult

# An event, the match's number, and its packed result or checkpoint, or else its hook's arguments.
Message = tuple[str, int, bytes | dict[str, object]]
Send = Callable[[Message], None]


@dataclass(frozen=True)
class RunOptions:
    """`wanted` are the events that someone listens for."""

    compiled: bool
    wanted: frozenset[str]
    checkpoints: bool


@dataclass
class Task:
    """One match, to be played from its `checkpoint` if it has one."""

    number: int
    checkpoint: bytes | None = None
    compiled: bool = True
    crash_rounds: list[int] = field(default_factory=list)


class _Relay(Events):
    def __init__(self, send: Send, number: int, wanted: frozenset[str]) -> None:
        super().__init__()
        self._send, self._number, self._wanted = send, number, wanted

    def wanted(self, event: str) -> bool:
        return event in self._wanted

    def emit(self, event: str, **arguments: object) -> None:
        if event in self._wanted or event == "notice":
            arguments.pop("match", None)
            self._send((event, self._number, arguments))


class Plan:
    def __init__(self, specs: list[MatchSpec], options: RunOptions) -> None:
        self.specs, self.options = specs, options
        self._ends = [0, *itertools.accumulate(spec.sweep_point.repeats for spec in specs)]
        self.size = self._ends[-1]

    def place_of(self, number: int) -> tuple[int, int]:
        """A match's pairing and repeat, both from 1."""
        spec = bisect.bisect_left(self._ends, number)
        return spec, number - self._ends[spec - 1]

    def label(self, number: int) -> MatchLabel:
        spec, repeat = self.place_of(number)
        return Match.label_of(self.specs[spec - 1], repeat, number)

    def play(
        self, task: Task, send: Send, trace: Callable[[int], None] | None = None
    ) -> MatchResult:
        """`trace` is told of each round before it is played, in case the process then dies."""
        spec, repeat = self.place_of(task.number)
        match = Match(
            self.specs[spec - 1],
            repeat,
            number=task.number,
            spec_number=spec,
            compiled=self.options.compiled and task.compiled,
            events=_Relay(send, task.number, self.options.wanted),
        )
        if self.options.checkpoints:
            match.keep_checkpoint = lambda packed: send(("checkpoint", task.number, packed))
        match.trace = trace
        return self._thinned(match.play(task.checkpoint), self.specs[spec - 1])

    def _thinned(self, result: MatchResult, spec: MatchSpec) -> MatchResult:
        most, recorded_rounds = saved_points(self.size), result.curves.get("round")
        if (
            recorded_rounds is None
            or len(recorded_rounds) <= most
            or spec.sweep_point.record == "all"
        ):
            return result
        return result.at(recorded_rounds.searchsorted(spaced_rounds(spec.game.rounds, most)))

    def one_thread(self) -> AbstractContextManager[object]:
        """The last digits of a solver's answer depend on its threads, so matches always use one."""
        import threadpoolctl

        return threadpoolctl.threadpool_limits(1)
