"""The players of the guessing game, and what they are told."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from olsim.core.game import Game, Match
from olsim.core.players import Adversary, Learner
from olsim.games.guessing.candidates import Candidates


@dataclass(frozen=True, kw_only=True)
class GuessingGame(Game):
    """The secret is one of `words`. `letters` has a row of code points for each."""

    kind: ClassVar[str] = "guessing"
    words: tuple[str, ...]
    letters: np.ndarray

    @property
    def length(self) -> int:
        """The number of letters in a word."""
        return self.letters.shape[1]

    def candidates(self) -> Candidates:
        """A new set of candidates, in which every word survives."""
        return Candidates(self.letters)


@dataclass(frozen=True, kw_only=True)
class GuessingMatch(Match):
    """`found` says whether the last guess was the secret. Every other guess is a mistake."""

    game: GuessingGame
    found: bool


class GuessingLearner(Learner[GuessingGame, GuessingMatch]):
    """Guesses a word, and sees the reply. `Candidates` says how both are written."""

    plays: ClassVar[str] = "guessing"

    def predict(self) -> int:
        """The guess: a place in the game's `words`, from 0."""
        raise NotImplementedError

    def update(self, guess: np.ndarray, reply: int) -> bool | None:
        raise NotImplementedError


class GuessingAdversary(Adversary[GuessingGame, GuessingMatch]):
    """Marks each guess. It need fix no secret, but some word must fit all of its replies."""

    plays: ClassVar[str] = "guessing"

    def respond(self, t: int, guess: np.ndarray) -> int:
        """The reply to a guess, which is spelt in code points."""
        raise NotImplementedError
