"""Notices and the progress bar, on stderr."""

import sys
import time
from typing import TYPE_CHECKING

from olsim.cli.shared import complain
from olsim.errors import printable
from olsim.registry.hooks import MatchLabel, hookimpl

if TYPE_CHECKING:
    from rich import progress


class Progress:
    """An observer. It draws a bar only on a terminal, and removes it at the end."""

    def __init__(self) -> None:
        self._bar: progress.Progress | None = None
        self._done, self._drawn = 0, 0.0
        self._playing: dict[int, int] = {}

    @hookimpl
    def olsim_run_started(self, matches: int, rounds: int) -> None:
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self._matches = matches
            self._bar = progress.Progress(
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TimeRemainingColumn(),
                console=Console(stderr=True),
                transient=True,
                # No thread and no redirection, which forked workers would inherit half-way.
                auto_refresh=False,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task("", total=rounds)
            self._bar.start()

    @hookimpl
    def olsim_match_started(self, match: MatchLabel) -> None:
        self._show(match)

    @hookimpl
    def olsim_compiling(self, match: MatchLabel) -> None:
        self._show(match, "compiling, this once: ")

    @hookimpl
    def olsim_progress(self, match: MatchLabel, round: int) -> None:
        self._playing[match.number] = round
        self._show(match)

    @hookimpl
    def olsim_match_finished(self, match: MatchLabel) -> None:
        self._playing.pop(match.number, None)
        self._done += match.rounds
        self._show(match)

    @hookimpl
    def olsim_notice(self, text: str) -> None:
        if self._bar is not None:
            self._bar.stop()
        complain(text, "notice")
        if self._bar is not None:
            self._bar.start()

    def _show(self, match: MatchLabel, doing: str = "") -> None:
        if self._bar is not None and (doing or time.monotonic() > self._drawn + 0.08):
            self._drawn = time.monotonic()
            names = printable(f"{match.learner[:24]} v {match.adversary[:24]}")
            text = f"{match.number:,}/{self._matches:,} {doing}{names}"
            self._bar.update(
                self._task,
                description=text,
                completed=self._done + sum(self._playing.values()),
                refresh=True,
            )

    def close(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.stop()
