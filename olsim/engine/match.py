"""The event loop of one match."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from olsim.engine import blame
from olsim.engine.driver import Driver
from olsim.engine.outcome import blank_record, conclude
from olsim.engine.seating import Seating
from olsim.engine.state import Unsavable
from olsim.errors import InputError, MatchError
from olsim.games.fouls import Foul
from olsim.registry.hooks import MatchLabel
from olsim.results.batch import MatchResult
from olsim.results.folder import SaveError
from olsim.results.packing import Damaged
from olsim.scenario import Pairing

SLICE_SECONDS = 0.05
CHECKPOINT_SECONDS = 1.0
_CHECKPOINT_SHARE = 0.02  # of the time, at most
COMPILING = -1  # in place of a round, to `trace`


class Events:
    """Calls the observers' hooks, and says each notice once."""

    def __init__(self, hooks: Any = None) -> None:
        self._hooks = hooks
        self.notices: list[str] = []

    def wanted(self, event: str) -> bool:
        return self._hooks is not None and bool(
            getattr(self._hooks, f"olsim_{event}").get_hookimpls()
        )

    def emit(self, event: str, **arguments: Any) -> None:
        if self.wanted(event):
            try:
                getattr(self._hooks, f"olsim_{event}")(**arguments)
            except Exception as error:
                if event == "notice":  # Such as a warning that the caller has made an error.
                    raise
                cause = f"{type(error).__name__}: {error}"
                self.notice(f"An observer's olsim_{event} failed, and the run goes on. {cause}")

    def notice(self, text: str) -> None:
        if text not in self.notices:
            self.notices.append(text)
            self.remark(text)

    def remark(self, text: str) -> None:
        """A notice that is not saved with the run."""
        self.emit("notice", text=text)


class Match:
    """`number` is its place in the run and `pairing_number` its pairing's, both from 1."""

    def __init__(
        self,
        pairing: Pairing,
        repeat: int = 1,
        *,
        number: int = 1,
        pairing_number: int = 1,
        compiled: bool = True,
        events: Events | None = None,
    ) -> None:
        self.pairing_number, self.events = pairing_number, events or Events()
        self.label = self.label_of(pairing, repeat, number)
        self.seating = Seating(pairing, repeat)
        self.driver = Driver(self.seating, compiled=compiled, announce=self._announce)
        self.keep_checkpoint: Callable[[bytes], None] | None = None
        self.trace: Callable[[int], None] | None = None
        self.declined = False  # whether a player stopped it on purpose, as its assumptions broke
        self.thorough = True  # whether a verdict may seek the comparators of earlier rounds
        self.driver.stops_at_mistakes = self.events.wanted("mistake")

    @staticmethod
    def label_of(pairing: Pairing, repeat: int, number: int) -> MatchLabel:
        sweep, rounds = pairing.setting.sweep, pairing.game.rounds
        return MatchLabel(number, repeat=repeat, rounds=rounds, sweep=sweep, **pairing.names)

    def _announce(self) -> None:
        if self.trace:
            self.trace(COMPILING)
        self.events.emit("compiling", match=self.label)

    def play(self, checkpoint: bytes | None = None) -> MatchResult:
        """Never raises for a player's fault: the record then says what happened."""
        driver, stage = self.driver, "start"
        self.events.emit("match_started", match=self.label)
        try:
            # Compiled code does not warn either. The referee's checks catch what matters.
            with np.errstate(all="ignore"):
                self._start(checkpoint)
                stage = "rounds"
                self._play_rounds()
                stage = "end"
                record = blank_record(self.label, self.pairing_number, driver)
                result = conclude(record, driver, thorough=self.thorough)
        except SaveError:
            raise
        except (Exception, SystemExit) as error:
            deliberate = isinstance(error, MatchError | InputError) and not isinstance(error, Foul)
            self.declined = stage == "rounds" and deliberate
            failed = driver.read("round") if stage == "rounds" else 0
            when = {
                "start": "before round 1",
                "rounds": f"in round {failed}",
                "end": "after the last round",
            }
            record = blank_record(self.label, self.pairing_number, driver)
            record["rounds"] = max(failed - 1, driver.played)
            result = MatchResult(
                record | {"error": blame.failure(error, self.seating, when[stage])}
            )
        if result.record["status"] == "done" and driver.refusal:
            self.events.notice(blame.fallback(driver.refusal, self.seating))
        return result

    def _start(self, checkpoint: bytes | None) -> None:
        self.driver.start()
        if checkpoint is not None:
            try:
                self.driver.restore(checkpoint)
            except (Damaged, Unsavable):
                self.events.notice(
                    f"Match {self.label.number} starts again: its checkpoint cannot be used."
                )
                self.driver.start()

    def _play_rounds(self) -> None:
        driver, events = self.driver, self.events
        size, mistakes, told = 1, driver.read("mistakes"), time.perf_counter()
        due = told + CHECKPOINT_SECONDS
        while driver.played < driver.rounds:
            played, seconds, refusal = driver.played, driver.seconds, driver.refusal
            if self.trace:
                self.trace(played + 1)
                size = size if driver.compiled else 1
            driver.advance(min(played + size, driver.rounds))
            if driver.stops_at_mistakes and driver.read("mistakes") > mistakes:
                mistakes = driver.read("mistakes")
                events.emit("mistake", match=self.label, round=driver.played)
            if driver.refusal and not refusal:
                events.notice(blame.fallback(driver.refusal, self.seating))
            speed = (driver.played - played) / max(driver.seconds - seconds, 1e-6)
            size = max(1, min(int(speed * SLICE_SECONDS), 4096 * size))
            now = time.perf_counter()
            if now - told >= SLICE_SECONDS / 2:
                told = now
                events.emit("progress", match=self.label, round=driver.played)
            if now > due and driver.seconds >= CHECKPOINT_SECONDS and driver.played < driver.rounds:
                self._checkpoint()
                due = now + max(CHECKPOINT_SECONDS, (time.perf_counter() - now) / _CHECKPOINT_SHARE)

    def _checkpoint(self) -> None:
        if self.keep_checkpoint is not None:
            try:
                packed = self.driver.checkpoint()
            except Unsavable:
                self.keep_checkpoint = None  # If it is interrupted, this match starts again.
            else:
                self.keep_checkpoint(packed)
