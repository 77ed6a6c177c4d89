"""A run's matches by number, and the playing of one, wherever that happens."""

import bisect
import itertools
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field

from olsim.engine.factory import spaced_rounds
from olsim.engine.match import SLICE_SECONDS, Events, Match
from olsim.engine.records import blank_record
from olsim.engine.repeats import Rewinder, has_short_repeats, rewinder_of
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
        # The last pairing for which a rewinder was sought. One that fails is not sought again.
        self._rewound = 0
        self._rewinder: Rewinder | None = None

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
        number, repeat = self.place_of(task.number)
        spec, wanted = self.specs[number - 1], self.options.wanted
        if "match_started" in wanted:
            send(("match_started", task.number, {}))
        is_plain = repeat > 1 and not (task.checkpoint or task.crash_rounds or "mistake" in wanted)
        if is_plain and self._rewinder is not None and self._rewound == number:
            label = Match.label_of(spec, repeat, task.number)
            if result := self._rewinder.play(blank_record(label, number)):
                return self._thinned(result, spec)
        self._rewinder = None
        match = Match(
            spec,
            repeat,
            number=task.number,
            spec_number=number,
            compiled=self.options.compiled and task.compiled,
            events=_Relay(send, task.number, wanted),
            compiles_first_round=has_short_repeats(spec),
        )
        if self.options.checkpoints:
            match.keep_checkpoint = lambda packed: send(("checkpoint", task.number, packed))
        match.trace = trace
        result = match.play(task.checkpoint)
        # A rewound repeat is one call, with no progress or checkpoint.
        is_quick = result.record["status"] == "done" and match.runner.seconds < SLICE_SECONDS
        if (
            is_quick
            and has_short_repeats(spec)
            and match.runner.is_wholly_compiled
            and self._rewound != number
        ):
            self._rewound, self._rewinder = number, rewinder_of(spec)
        return self._thinned(result, spec)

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
