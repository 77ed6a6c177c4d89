"""The guessing game: a word, and a mark for each of its letters."""

import dataclasses
import functools
import hashlib
import math
import os
from typing import Annotated, Any

import numpy as np
import pydantic

from olsim.core.adversaries import Adversary, Supply
from olsim.core.boundary import index
from olsim.core.candidates import marks_of, spelt
from olsim.core.guessing import GuessingGame, GuessingMatch
from olsim.core.parameters import DataSource
from olsim.data.account import Account
from olsim.games.fouls import InvalidMove
from olsim.games.ranges import UNIT_RANGE
from olsim.games.referee import Benchmark, Referee, Settlement, Sitting
from olsim.games.rules import Rules
from olsim.games.word_lists import LONGEST_WORD, OWN_LIST, read_words


class GuessingRules(Rules):
    """The learner guesses a word, and the adversary marks each letter: G, Y or -.

    G is the right letter in the right place, and Y a letter that the secret has elsewhere. Each
    wrong guess is a mistake, and the rounds after the right one cost nothing. The measure `guesses`
    counts the right one too, and is null if there was none.

    `words` is a file with a word on each line, or a list; by default, a short English one. Case,
    blank lines and repeats are ignored. Mixed lengths are refused, unless `length` picks one.
    `encoding` is the file's, if it is not Unicode.
    """

    kind = "guessing"

    words: DataSource = None
    length: Annotated[int, pydantic.Field(gt=0, le=LONGEST_WORD)] | None = None
    encoding: str | None = None

    @functools.cached_property
    def _read(self) -> tuple[tuple[str, ...], Account]:
        return read_words(
            OWN_LIST if self.words is None else self.words, self.length, self.encoding
        )

    @functools.cached_property
    def _outline(self) -> GuessingGame:
        words, _ = self._read
        letters = spelt("".join(words)).reshape(len(words), -1)
        letters.flags.writeable = False
        return GuessingGame(rounds=0, words=words, letters=letters)

    def outline(self) -> GuessingGame:
        return self._outline

    def accounts(self) -> list[Account]:
        return [] if self.words is None else [self._read[1]]

    def files(self) -> list[str]:
        return [os.fspath(self.words)] if isinstance(self.words, str | os.PathLike) else []

    def game(self, rounds: int, supply: Supply, adversary: Adversary) -> GuessingGame:
        return dataclasses.replace(self._outline, rounds=rounds)

    def referee(self, sitting: Sitting) -> Referee:
        return GuessingReferee(sitting)

    def describe(self, game: GuessingGame) -> dict[str, Any]:
        sizes = {"words": len(game.words), "length": game.length}
        digest = hashlib.sha256("\n".join(game.words).encode()).hexdigest()
        return {"kind": self.kind, **sizes, "sha256": digest}


class GuessingReferee(Referee):
    counts_mistakes = True

    def __init__(self, sitting: Sitting) -> None:
        super().__init__(sitting, 1)
        self.survivors = sitting.game.candidates()
        self.listed = self.survivors.size
        self.guessed = self.reply = -1
        self.noted_moves = np.zeros((3, self.decision_rows), np.int64)

    def play_round(self, t: int, noted: bool) -> None:
        if self.reply != self.survivors.solved:
            self.play_guess(t)
        if noted:
            self.noted_moves[0, self.recorded] = self.guessed
            self.noted_moves[1, self.recorded] = self.reply
            self.noted_moves[2, self.recorded] = self.survivors.size

    def play_guess(self, t: int) -> None:
        word = index(self.learner.predict(), "predict")
        if not 0 <= word < self.listed:
            raise InvalidMove("predict", f"{word}, but the words are 0 to {self.listed - 1}")
        guess = self.survivors.spelling(word)
        reply = index(self.adversary.respond(t, guess), "respond")
        if not self.survivors.allows(guess, reply):
            raise self.bad_reply(word, reply)
        self.survivors.restrict(guess, reply)
        self.guessed, self.reply = word, reply
        if reply != self.survivors.solved:
            self.mistakes += 1
            self.recent_loss += 1.0
        self.count_update(self.learner.update(guess, reply))

    def bad_reply(self, word: int, reply: int) -> InvalidMove:
        game, solved = self.sitting.game, self.survivors.solved
        if not 0 <= reply <= solved:
            return InvalidMove("respond", f"{reply}, but the replies are 0 to {solved}")
        marks = marks_of(reply, game.length)
        return InvalidMove(
            "respond", f"{marks} for '{game.words[word]}', which leaves no word to find"
        )

    def settle(self) -> Settlement:
        game, found = self.sitting.game, self.reply == self.survivors.solved
        secret = Benchmark(name="the secret word", totals=np.zeros(len(self.marks)))
        facts = GuessingMatch(
            game=game, comparator_loss=0.0, adaptive=self.adaptive, found=found, **self.tallies()
        )
        words, replies, survivors = self.noted_moves
        distinct, which = np.unique(replies, return_inverse=True)
        decisions = {
            "guess": np.array([game.words[word] for word in words]),
            "reply": np.array([marks_of(int(reply), game.length) for reply in distinct])[which],
            "survivors": survivors,
        }
        return Settlement(
            facts=facts,
            comparator=secret,
            fixed=secret,
            totals_of=lambda named: None,
            curves=self.curves(),
            loss_range=UNIT_RANGE,
            decisions=decisions if self.keeps_decisions else {},
            measures={
                "guesses": self.mistakes + 1 if found else math.nan,
                "survivors": self.survivors.size,
            },
        )
