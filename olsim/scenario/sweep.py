"""The `[sweep]` table: the product of lists and ranges."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal

import numpy as np
import pydantic

from olsim.core.parameters import checked_values
from olsim.errors import InputError, Key

MOST_POINTS = 100_000
_FIXED = ("title", "plugins", "export", "sweep")
# A range over one of these is rounded to whole numbers.
_COUNTS = ("rounds", "repeats", "seed", "record", "experts", "dimension", "points")


class _Range:
    """`count` values from one end to the other, in equal steps or equal ratios."""

    from_: float
    to: float
    count: Annotated[int, pydantic.Field(ge=2, le=MOST_POINTS)]
    scale: Literal["linear", "log"] = "linear"


def points_of(table: object) -> list[dict[str, object]]:
    """Each combination of values, with the last key changing fastest."""
    if not isinstance(table, Mapping):
        raise InputError(
            '[sweep] should be a table, such as "game.experts" = [2, 10].', key="sweep"
        )
    lists = {}
    for key, given in table.items():
        try:
            lists[key] = _values(key, given)
        except InputError as error:
            raise InputError(str(error), key=("sweep", key)) from None
    size = math.prod(map(len, lists.values()))
    if size > MOST_POINTS:
        message = (
            f"The sweep has {size:,} points, but at most {MOST_POINTS:,} fit. Use fewer values."
        )
        raise InputError(message, key="sweep")
    return [dict(zip(lists, values, strict=True)) for values in itertools.product(*lists.values())]


def check_not_overwritten(key: str, places: list[Key], swept: Mapping[Key, str]) -> None:
    """The results would show an earlier key's value, which was never played."""
    for earlier, name in swept.items():
        if any(earlier[: len(place)] == place for place in places):
            raise InputError(f"'{key}' would overwrite '{name}', which is swept too. Remove one.")


def _values(key: str, given: object) -> Sequence[object]:
    if key.partition(".")[0] in _FIXED:
        raise InputError(f"'{key}' belongs to the whole run, so it cannot be swept.")
    if isinstance(given, Mapping):
        values = _spread(given)
        is_count = key.rpartition(".")[2] in _COUNTS
        return list(dict.fromkeys(map(round, values))) if is_count else values
    if isinstance(given, np.ndarray):
        given = given.tolist()
    if not isinstance(given, list | tuple | range) or not given:
        raise InputError(
            f"'{key}' needs a list of values, or a range such as "
            '{ from = 0.01, to = 1, count = 5, scale = "log" }.'
        )
    return [value.item() if isinstance(value, np.generic) else value for value in given]


def _spread(given: Mapping[str, object]) -> Sequence[float]:
    settings = checked_values(_Range, "A range", given)
    ends, count = (settings["from_"], settings["to"]), settings["count"]
    if settings["scale"] == "log" and min(ends) <= 0:
        raise InputError("A logarithmic range needs 'from' and 'to' above 0.")
    spaced = np.geomspace(*ends, count) if settings["scale"] == "log" else np.linspace(*ends, count)
    # To the digits that a person would type: 0.3, not 0.30000000000000004.
    values = [float(f"{value:.14g}") for value in spaced]
    whole = type(given["from"]) is type(given["to"]) is int and all(v.is_integer() for v in values)
    return [int(value) for value in values] if whole else values
