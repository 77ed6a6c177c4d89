"""The errors that olsim shows to its users."""

import difflib
import os
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path

Key = tuple[str | int, ...]
# Ends any advice that a user could follow by looking at the rows that are to be certified.
BEFOREHAND = (
    "For a certificate, choose any limit or rate from what was known beforehand: "
    "one that is read off the rows voids it."
)


class InputError(ValueError):
    """Bad input: a scenario, a parameter or a data file. The message names the way out.

    Parameters
    ----------
    message : str
        What is wrong, and what to do.
    key : str, optional
        The parameter at fault, so that a scenario can point at its line.

    Examples
    --------
    >>> def start(self, game):
    ...     if game.experts != 2:
    ...         raise olsim.InputError("This learner needs 2 experts.")
    """

    def __init__(self, message: str, *, key: str | Key = ()) -> None:
        super().__init__(message)
        self.key: Key = (key,) if isinstance(key, str) else key

    def under(self, *prefix: str | int) -> "InputError":
        """The same error, as seen from the table that holds its key."""
        moved = UnknownKey if isinstance(self, UnknownKey) else InputError
        return moved(str(self), key=(*prefix, *self.key))


class Unsuited(InputError):
    """A game's refusal of whichever player is starting. The engine puts the player's name first."""

    def __init__(self, predicate: str, player: str = "This player") -> None:
        super().__init__(f"{player} {predicate}", key="kind")
        self.predicate = predicate


class UnknownKey(InputError):
    """A table has a key that is none of its parameters."""


class MatchError(Exception):
    """The error that stops a match. The engine adds the plugin's name and the round.

    Examples
    --------
    >>> def update(self, x, y, feedback):
    ...     if x.min() < 0:
    ...         raise olsim.MatchError("a feature is negative")
    """


def respelt(word: str, choices: Iterable[str]) -> str:
    """The one choice that differs from a word only in case, width or separators; else the word."""
    if word in (known := set(choices)):
        return word
    alike = [choice for choice in known if _bare(choice) == _bare(word)]
    return alike[0] if len(alike) == 1 else word


def _bare(word: str) -> str:
    folded = unicodedata.normalize("NFKC", word).casefold()
    return re.sub(r"[\s_\u2010-\u2014\u2212-]", "", folded).removesuffix(".")


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a misspelt word, or else lists the choices."""
    known = sorted(set(choices))
    by_lower_case = {choice.lower(): choice for choice in known}
    if near := difflib.get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[near[0]]}'?"
    if not known:
        return "There are none to choose from."
    more = f" and {len(known) - 30} more" if len(known) > 30 else ""
    return f"Choose from: {', '.join(known[:30])}{more}."


def printable(text: str) -> str:
    """Text with its control characters spelt out, so that a name cannot steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: repr(found[0])[1:-1], text)


def path_of(value: str | os.PathLike[str], name: str) -> Path:
    """The path in an argument from Python, with `~` expanded."""
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"'{name}' should be a path, but it is {value!r:.60}.")
    return Path(os.path.expanduser(value))
