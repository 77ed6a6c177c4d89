"""One learner against one adversary, in a game whose sizes are settled."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from olsim.core.copies import fresh, identity
from olsim.core.game import Game
from olsim.core.players import Adversary, Learner, Supply
from olsim.errors import BEFOREHAND, InputError, Unsuited
from olsim.scenario.builder import calling, under
from olsim.scenario.sweep_point import PlayerSpec, SweepPoint


@dataclass(frozen=True, eq=False)
class MatchSpec:
    """One learner against one adversary at a sweep point. Its matches are the point's repeats."""

    sweep_point: SweepPoint
    adversary: PlayerSpec[Adversary]
    learner: PlayerSpec[Learner]
    game: Game
    supply: Supply

    @functools.cached_property
    def names(self) -> dict[str, str]:
        return {"learner": self.learner.name, "adversary": self.adversary.name}

    @functools.cached_property
    def decision_width(self) -> int:
        with calling(self.sweep_point.rules, "decision_width"):
            return int(self.sweep_point.rules.decision_width(self.game))

    @functools.cached_property
    def game_stream(self) -> str:
        """The name that seeds the game's own random stream."""
        return f"coins of {identity(self.learner.plugin)}"


def pair(
    sweep_point: SweepPoint,
    adversary: PlayerSpec[Adversary],
    attempt: Callable[[PlayerSpec, Game], None] | None = None,
) -> list[MatchSpec]:
    """Each of the point's learners against this adversary, or the reason why one cannot play."""
    rules = sweep_point.rules
    with under(*adversary.key), calling(rules, "admit"):
        rules.admit(adversary.plugin)
        supply = _supply(adversary, rules.outline())
    with calling(rules, "game"):
        game = rules.game(_rounds(sweep_point, adversary, supply), supply, adversary.plugin)
    for entry in (adversary, *sweep_point.learners):
        (attempt or try_start)(entry, game)
    return [
        MatchSpec(sweep_point, adversary, learner, game, supply) for learner in sweep_point.learners
    ]


def _supply(adversary: PlayerSpec[Adversary], outline: Game) -> Supply:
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


def _rounds(sweep_point: SweepPoint, adversary: PlayerSpec, supply: Supply) -> int:
    if sweep_point.rounds is None:
        if supply.rounds is None:
            raise InputError(
                f"The scenario needs 'rounds', since '{adversary.name}' can play for ever. "
                "Put, say, rounds = 1000 at the top."
            )
        return supply.rounds
    if supply.rounds is not None and sweep_point.rounds > supply.rounds:
        raise InputError(
            f"'rounds' is {sweep_point.rounds:,}, but '{adversary.name}' has only "
            f"{supply.rounds:,}. Lower it, or remove it to play them all.",
            key="rounds",
        )
    return sweep_point.rounds


def try_start(entry: PlayerSpec, game: Game, certified: bool = False) -> None:
    """Lets a player refuse the game. Any other failure is its own match's, and is shown there."""
    with under(*entry.key):
        try:
            fresh(entry.plugin, seed=0, repeat=1).start(game)
        except Unsuited as error:
            raise Unsuited(error.predicate, f"'{entry.name}'") from None
        except InputError as error:
            if certified and entry.plugin.role == "learner":  # It may be asking for a number.
                raise InputError(f"{error} {BEFOREHAND}", key=error.key) from None
            raise
        except MemoryError:
            message = f"'{entry.name}' needs more memory for this game than there is."
            raise InputError(message) from None
        except (Exception, SystemExit):
            return
