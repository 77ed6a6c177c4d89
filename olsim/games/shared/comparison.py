"""The game's `comparator` key, and the comparators that need only the experts' losses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pydantic

from olsim.core.comparator import NO_COMPARATOR, Comparator, Prefixes
from olsim.core.parameters import checked_values
from olsim.errors import InputError, respelt, suggestion


class _Switching:
    switches: Annotated[int, pydantic.Field(ge=0, le=10**9)]


class _Point:
    point: list[float]


_KINDS: dict[str, type] = {
    "best-fixed": object,
    "best-expert": object,
    "best-switching": _Switching,
    "point": _Point,
    "none": object,
}
_MOST_LOSSES = 125_000_000  # a gigabyte


@dataclass(frozen=True)
class Comparison:
    """Which comparator regret is measured from."""

    kind: str
    switches: int = 0
    point: list[float] | None = None
    note: str = NO_COMPARATOR.note  # for the kind "none"

    @classmethod
    def read(
        cls, given: str | Mapping[str, object], allowed: tuple[str, ...] = tuple(_KINDS)
    ) -> "Comparison":
        settings = {"kind": given} if isinstance(given, str) else dict(given)
        kind = respelt(str(settings.pop("kind", "")), allowed)
        try:
            if kind not in allowed:
                way_out = suggestion(kind, allowed)
                raise InputError(f"This game has no comparator '{kind}'. {way_out}", key="kind")
            return cls(kind, **checked_values(_KINDS[kind], f"The comparator '{kind}'", settings))
        except InputError as error:
            raise error.under("game", "comparator") from None

    def check(self, rounds: int, width: int, contains: Callable[[np.ndarray], bool]) -> None:
        """Refuse a named point that is not a move of the game, or a search too large."""
        if self.kind == "best-switching":
            from olsim.comparators.switching import check_size

            try:
                check_size(rounds, width, self.switches)
            except InputError as error:
                raise InputError(str(error), key=("game", "comparator")) from None
            if self.switches and rounds * width > _MOST_LOSSES:
                raise InputError(
                    f"The best switching sequence needs every loss, but {rounds:,} rounds of "
                    f"{width:,} experts are more than the {_MOST_LOSSES:,} that can be kept. "
                    "Play fewer rounds, or choose another comparator.",
                    key=("game", "comparator"),
                )
        if self.point is None:
            return
        key = ("game", "comparator", "point")
        if len(self.point) != width:
            message = f"The point has {len(self.point)} coordinates, but the game has {width}."
            raise InputError(message, key=key)
        if not contains(np.array(self.point)):
            raise InputError("The point is outside the game's domain. Choose one in it.", key=key)


def best_sequence(losses: np.ndarray, switches: int, recorded_rounds: np.ndarray) -> Comparator:
    """The best sequence of experts with so many switches. `losses` has a row for each round."""
    from olsim.comparators import switching_prefixes

    least, experts = switching_prefixes(losses, switches)
    totals = losses[np.arange(len(losses)), experts].cumsum()[recorded_rounds - 1]
    name = f"best sequence of experts with at most {switches} switch{'es' * (switches != 1)}"
    gains = np.maximum(totals - least[recorded_rounds - 1], 0.0)
    return Comparator(name=name, totals=totals, prefixes=Prefixes(gains, gains), switches=switches)
