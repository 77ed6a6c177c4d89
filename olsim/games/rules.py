"""What every game provides: the `[game]` table, and the way from it to a referee."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar

from olsim.core.adversaries import Adversary, Supply
from olsim.core.games import Game
from olsim.core.learners import Learner
from olsim.core.plugin import Plugin, kind_of
from olsim.data.account import Account
from olsim.errors import InputError
from olsim.games.referee import Referee, Sitting

# Makes the plugin of a role and a kind, with its default parameters.
Maker = Callable[[str, str], Any]
MOST_WIDTH = 100_000_000


class Rules(Plugin):
    """A game's settings. Its parameters are the keys of `[game]`."""

    role: ClassVar[str] = "game"
    # The other games whose learners it takes, through a reduction.
    also_takes: ClassVar[tuple[str, ...]] = ()

    def outline(self) -> Game:
        """The game as an adversary's `supply` sees it, with 0 for the sizes not yet known."""
        raise NotImplementedError

    def files(self) -> list[str]:
        """The files that it reads itself, whose hashes a run records."""
        return []

    def accounts(self) -> list[Account]:
        """What it read from those files."""
        return []

    def admit(self, adversary: Any) -> None:
        """Refuse an adversary of this game that cannot play with these settings."""

    def game(self, rounds: int, supply: Supply, adversary: Adversary) -> Game:
        """The game against one adversary."""
        raise NotImplementedError

    def adapt(self, learner: Learner, make: Maker, *, gradient: bool = True) -> Learner:
        """A learner of one of the games in `also_takes`, as a learner of this one."""
        raise NotImplementedError

    def referee(self, sitting: Sitting) -> Referee:
        raise NotImplementedError

    def doubts(self, game: Any, learner: Learner, record: Mapping[str, Any]) -> Iterable[str]:
        """Warnings about a finished match on a user's data, whose result may mislead."""
        return ()

    def describe(self, game: Any) -> dict[str, Any]:
        """The game in plain values, for the saved run."""
        raise NotImplementedError


def agreed_width(key: str, given: int | None, supply: Supply, adversary: Adversary) -> int:
    """The number of experts or features, from the game's table or else from the adversary."""
    if given is None and supply.width is None:
        message = f"The game needs '{key}', since '{kind_of(adversary)}' does not fix it."
        raise InputError(message, key="game")
    if given is not None and supply.width not in (None, given):
        raise InputError(
            f"'{key}' is {given}, but '{kind_of(adversary)}' has {supply.width}. "
            f"Remove '{key}', or make them agree.",
            key=("game", key),
        )
    return int(given or supply.width or 0)
