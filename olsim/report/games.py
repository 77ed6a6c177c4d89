"""Finds the game of a saved match, and calls its hooks so that no fault of theirs costs the run.

Only code that is installed, was just played, or is named by the user is run: never a file that the
saved run names.
"""

import functools
import inspect
import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from olsim.core.hooks.charts import Chart, SavedMatch, Wording
from olsim.core.records import MatchRecord
from olsim.core.rules import Rules
from olsim.errors import InputError, path_of
from olsim.registry.catalogue import Catalogue
from olsim.storage.schema import Pairing

Answer = TypeVar("Answer")


def games_in(files: Iterable[str | os.PathLike[str]]) -> list[type[Rules]]:
    """Run these plugin files, and return their games."""
    games = []
    for file in [files] if isinstance(files, str) or not isinstance(files, Iterable) else files:
        if not (path := path_of(file, "plugins")).is_file():
            raise InputError(f"There is no plugin file {path}.")
        if not (found := [cls for cls in Catalogue().add_file(path) if issubclass(cls, Rules)]):
            raise InputError(f"{path} defines no game. A report needs no other plugin.")
        games += found
    return games


class Games:
    """The games at hand. `notices` say what a report lacks because one is absent or failed."""

    def __init__(self, given: Sequence[type[Rules]]) -> None:
        self._given = given
        self._notices: dict[tuple[str, str], str] = {}

    @property
    def notices(self) -> list[str]:
        return list(self._notices.values())

    @functools.cached_property
    def _installed(self) -> list[type[Rules]]:
        return [cls for cls in Catalogue().classes if issubclass(cls, Rules)]

    def _candidates(self) -> Iterator[type[Rules]]:
        yield from self._given
        yield from self._installed

    def rules_of(self, pairing: Pairing) -> type[Rules]:
        """Its game, or else the base class. Another game of the same kind will not do."""
        kind, saved = str(pairing["game"]["kind"]), pairing.get("rules")
        for cls in self._candidates():
            if cls.kind == kind and (saved is None or saved["name"] == cls.__name__):
                return cls
        if saved and saved["has_charts"]:
            self._notices[kind, "absent"] = (
                f"The game '{kind}' is not installed, so its own charts are left out. To draw "
                "them, name its file: olsim report --plugin FILE, or olsim.load(plugins=[FILE])."
            )
        return Rules

    def charts(self, rules: type[Rules], matches: Sequence[SavedMatch]) -> list[Chart]:
        return self._ask(rules, "charts", lambda: rules.charts(matches) or (), Chart)

    def wording(self, rules: type[Rules], pairing: Pairing, done: list[MatchRecord]) -> Wording:
        own = self._ask(rules, "wording", lambda: [rules.wording(pairing["game"], done)], Wording)
        return own[0] if own else Wording()

    def _ask(
        self,
        rules: type[Rules],
        hook: str,
        call: Callable[[], Iterable[object]],
        kind: type[Answer],
    ) -> list[Answer]:
        """What a hook gives, up to its first fault."""
        answers = []
        try:
            if inspect.isfunction(inspect.getattr_static(rules, hook)):
                raise TypeError("it needs @classmethod above it")
            given = call()
            for answer in given if isinstance(given, Iterable) else [given]:
                if not isinstance(answer, kind):
                    raise TypeError(f"it gave {answer!r:.40} in place of an olsim.{kind.__name__}")
                answers.append(answer)
        except (Exception, SystemExit) as error:
            self._notices.setdefault(
                (rules.kind, hook),
                f"{rules.__name__}.{hook} failed{_line_of(error, rules)}, so the report lacks some "
                f"of the game's own {hook}. {type(error).__name__}: {error}",
            )
        return answers


def _line_of(error: BaseException, rules: type[Rules]) -> str:
    """The last line that ran in the game's own module."""
    frames = traceback.walk_tb(error.__traceback__)
    lines = [line for frame, line in frames if frame.f_globals.get("__name__") == rules.__module__]
    return f" in line {lines[-1]}" if lines else ""
