"""The players of the guessing game, and what they are told."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from olsim.core.game import Game, Match
from olsim.core.players import Adversary, Learner
from olsim.games.guessing.candidates import Candidates


@dataclass(frozen=True, kw_only=True)
class GuessingGame(Game):
    """The settings of a match of the guessing game.

    Attributes
    ----------
    words : tuple of str
        The secret is one of them.
    letters : array
        A row of code points for each word.

    Examples
    --------
    >>> letters = np.array([[97, 98], [98, 97]])
    >>> olsim.GuessingGame(rounds=5, words=("ab", "ba"), letters=letters).candidates().size
    2
    """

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
    """The facts of a finished match of the guessing game.

    Attributes
    ----------
    found : bool
        Whether the last guess was the secret. Every other guess is a mistake.

    Examples
    --------
    >>> def guarantees(self, match: olsim.GuessingMatch):
    ...     yield olsim.Guarantee("consistent", mistakes=len(match.game.words) - 1)
    """

    game: GuessingGame
    found: bool


class GuessingLearner(Learner[GuessingGame, GuessingMatch]):
    """Base class of learners that guess a word, and see a reply, as `Candidates` writes them.

    Examples
    --------
    >>> class First(olsim.GuessingLearner):
    ...     def start(self, game):
    ...         self.left = game.candidates()
    ...     def predict(self):
    ...         return self.left.word(0)
    ...     def update(self, guess, reply):
    ...         self.left.restrict(guess, reply)
    """

    plays: ClassVar[str] = "guessing"

    def predict(self) -> int:
        """The guess: a place in the game's `words`, from 0."""
        raise NotImplementedError

    def update(self, guess: np.ndarray, reply: int) -> bool | None:
        """Learn from the reply to a guess, which is spelt in code points."""
        raise NotImplementedError


class GuessingAdversary(Adversary[GuessingGame, GuessingMatch]):
    """Base class of adversaries that mark each guess.

    One need fix no secret, but some word must fit all of its replies.

    Examples
    --------
    >>> class Last(olsim.GuessingAdversary):
    ...     def start(self, game):
    ...         self.words = game.candidates()
    ...     def respond(self, t, guess):
    ...         return self.words.replies(guess)[-1]
    """

    plays: ClassVar[str] = "guessing"

    def respond(self, t: int, guess: np.ndarray) -> int:
        """The reply to a guess, which is spelt in code points."""
        raise NotImplementedError
