"""The word list of a guessing game, from a file or a list."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from olsim.data.account import Account
from olsim.data.files import status_of
from olsim.data.text import decoded
from olsim.errors import InputError

OWN_LIST = Path(__file__).with_name("words.txt")
# A reply has a digit in base 3 for each letter, and must fit in 64 bits.
LONGEST_WORD = 39


def tidy(word: str) -> str:
    """The form in which words are compared: lower case, with each accent joined to its letter."""
    return unicodedata.normalize("NFC", word.strip().lower())


def read_words(
    source: object, length: int | None, encoding: str | None = None
) -> tuple[tuple[str, ...], Account]:
    """The distinct words in order, and the account of them.

    With `length`, words of other lengths are left out; without it, all must agree.
    """
    warnings: list[str] = []
    if isinstance(source, str | os.PathLike):
        origin, unit = Path(source).name, "line"
        lines, warnings = _lines_of(Path(source), encoding)
    elif isinstance(source, Iterable) and not isinstance(source, bytes | dict):
        origin, unit, lines = "'words'", "item", list(source)
    else:
        raise _refusal("'words' should be a file, or a list of words.")
    places: dict[str, int] = {}
    for number, line in enumerate(lines, start=1):
        word = tidy(line) if isinstance(line, str) else None
        if word is None or not word.isprintable() or any(mark in word for mark in " ,;"):
            raise _refusal(
                f"{origin}, {unit} {number}: {repr(line)[:40]} is not one word. "
                f"Give one word in each {unit}, as text."
            )
        if word:
            places.setdefault(word, number)
    if not places:
        raise _refusal(f"{origin} holds no words. Give one word in each {unit}.")
    lengths = Counter(map(len, places))
    usual = lengths.most_common(1)[0][0]
    if length is not None and length not in lengths:
        message = f"{origin} has no word of {length} letters. Its commonest length is {usual}."
        raise InputError(message, key=("game", "length"))
    if length is None and len(lengths) > 1:
        odd = next(word for word in places if len(word) != usual)
        raise _refusal(
            f"{origin}, {unit} {places[odd]}: '{odd[:40]}' has {len(odd)} letters, but the "
            f"commonest length is {usual}. Set the length to {usual} to keep only those words."
            + "".join(f" {warning}" for warning in warnings)
        )
    if (length or usual) > LONGEST_WORD:
        raise _refusal(f"{origin} has words of {usual} letters. Use at most {LONGEST_WORD}.")
    words = tuple(word for word in places if len(word) == (length or usual))
    given = sum(bool(line.strip()) for line in lines)
    left_out = {
        "they are repeated": given - len(places),
        "of their length": len(places) - len(words),
    }
    return words, Account(
        source=origin,
        rows=len(words),
        rows_in_source=given,
        columns={},
        column_counts={},
        notes=[f"Words left out because {why}: {n:,}." for why, n in left_out.items() if n],
        warnings=warnings,
    )


def _lines_of(path: Path, encoding: str | None) -> tuple[list[str], list[str]]:
    """The file's lines, and any warning about its encoding."""
    try:
        status_of(path)
        text, warnings = decoded(path.read_bytes(), path.name, encoding)
    except InputError as error:
        key = "encoding" if error.key == ("encoding",) else "words"
        raise InputError(str(error), key=("game", key)) from None
    except OSError as error:
        raise _refusal(f"{path} cannot be read: {error.strerror}. Check its permissions.") from None
    return text.splitlines(), warnings


def _refusal(message: str) -> InputError:
    return InputError(message, key=("game", "words"))
