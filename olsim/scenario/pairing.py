"""One learner against one adversary, in a game whose sizes are settled."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from olsim.errors import BEFOREHAND, InputError
from olsim.roles.adversaries import Supply
from olsim.roles.copies import fresh
from olsim.roles.games import NeedsFiniteClass
from olsim.scenario.builder import under
from olsim.scenario.setting import Entry, Setting


@dataclass(frozen=True, eq=False)
class Pairing:
    """Its matches are the setting's repeats."""

    setting: Setting
    adversary: Entry
    learner: Entry
    game: Any
    supply: Supply

    @functools.cached_property
    def names(self) -> dict[str, str]:
        return {"learner": self.learner.name, "adversary": self.adversary.name}


def pair(
    setting: Setting, adversary: Entry, attempt: Callable[[Entry, Any], None] | None = None
) -> list[Pairing]:
    """Each of the setting's learners against this adversary, or the reason why one cannot play."""
    rules = setting.rules
    with under(*adversary.key):
        rules.admit(adversary.plugin)
        supply = _supply(adversary, rules.outline())
    game = rules.game(_rounds(setting, adversary, supply), supply, adversary.plugin)
    for entry in (adversary, *setting.learners):
        (attempt or try_start)(entry, game)
    return [Pairing(setting, adversary, learner, game, supply) for learner in setting.learners]


def _supply(adversary: Entry, outline: Any) -> Supply:
    try:
        supply = adversary.plugin.supply(outline)
    except InputError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"supply() of '{adversary.name}' fails. {cause}") from None
    if not isinstance(supply, Supply):
        raise InputError(f"supply() of '{adversary.name}' should return an olsim.Supply.")
    return supply


def _rounds(setting: Setting, adversary: Entry, supply: Supply) -> int:
    if setting.rounds is None:
        if supply.rounds is None:
            raise InputError(
                f"The scenario needs 'rounds', since '{adversary.name}' can play for ever. "
                "Put, say, rounds = 1000 at the top."
            )
        return supply.rounds
    if supply.rounds is not None and setting.rounds > supply.rounds:
        raise InputError(
            f"'rounds' is {setting.rounds:,}, but '{adversary.name}' has only {supply.rounds:,}. "
            "Lower it, or remove it to play them all.",
            key="rounds",
        )
    return setting.rounds


def try_start(entry: Entry, game: Any, certified: bool = False) -> None:
    """Lets a player refuse the game. Any other failure is its own match's, and is shown there."""
    with under(*entry.key):
        try:
            fresh(entry.plugin, seed=0, repeat=1).start(game)
        except NeedsFiniteClass:
            raise NeedsFiniteClass(f"'{entry.name}'") from None
        except InputError as error:
            if certified and entry.plugin.role == "learner":  # It may be asking for a number.
                raise InputError(f"{error} {BEFOREHAND}", key=error.key) from None
            raise
        except MemoryError:
            message = f"'{entry.name}' needs more memory for this game than there is."
            raise InputError(message) from None
        except (Exception, SystemExit):
            return
