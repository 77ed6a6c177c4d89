"""A match of the guessing game."""

import math
from collections.abc import Mapping

import numpy as np

from olsim.core.boundary import index
from olsim.core.comparator import Comparator, LossRange
from olsim.core.game import Match
from olsim.core.rules import Rules
from olsim.core.totals import Total, Trace
from olsim.core.validation import InvalidMove
from olsim.games.guessing.candidates import marks_of
from olsim.games.guessing.roles import (
    GuessingAdversary,
    GuessingGame,
    GuessingLearner,
    GuessingMatch,
)


class GuessingRounds(Rules[GuessingGame, GuessingLearner, GuessingAdversary, int]):
    """Each wrong guess costs 1. Once the word is found, the players are not called again."""

    def start(self, game: GuessingGame) -> None:
        self.candidates = game.candidates()
        self.listed = self.candidates.size
        self.last_guess = self.last_reply = -1
        self.mistakes = Total()
        self.guess, self.reply, self.survivors = (Trace(dtype=np.int64) for _ in range(3))

    @property
    def found(self) -> bool:
        return self.last_reply == self.candidates.solved

    def decide(self, t: int, learner: GuessingLearner, adversary: GuessingAdversary) -> int:
        if self.found:
            return self.last_guess
        word = index(learner.predict(), "predict")
        if not 0 <= word < self.listed:
            raise InvalidMove("predict", f"{word}, but the words are 0 to {self.listed - 1}")
        return word

    def reveal(
        self, t: int, learner: GuessingLearner, adversary: GuessingAdversary, decision: int
    ) -> float:
        if not self.found:
            guess = self.candidates.spelling(decision)
            reply = index(adversary.respond(t, guess), "respond")
            if not self.candidates.allows(guess, reply):
                raise self.bad_reply(decision, reply)
            self.candidates.restrict(guess, reply)
            self.last_guess, self.last_reply = decision, reply
            self.count_update(learner.update(guess, reply))
        if self.recording:
            self.guess.record(self.last_guess)
            self.reply.record(self.last_reply)
            self.survivors.record(self.candidates.size)
        self.mistakes.add(not self.found)
        return 0.0 if self.found else 1.0

    def bad_reply(self, word: int, reply: int) -> InvalidMove:
        game, solved = self.context.game, self.candidates.solved
        if not 0 <= reply <= solved:
            return InvalidMove("respond", f"{reply}, but the replies are 0 to {solved}")
        marks = marks_of(reply, game.length)
        return InvalidMove(
            "respond", f"{marks} for '{game.words[word]}', which leaves no word to find"
        )

    def comparator(self) -> Comparator:
        totals = np.zeros(len(self.context.recorded_rounds))
        return Comparator(name="the secret word", totals=totals)

    def loss_range(self) -> LossRange:
        return LossRange(0.0, 1.0)

    def facts(self, match: Match) -> GuessingMatch:
        return GuessingMatch(**vars(match), found=self.found)

    def extra_results(self, match: Match) -> Mapping[str, object]:
        guesses = match.loss + 1 if self.found else math.nan
        return {"guesses": guesses, "survivors": self.candidates.size}

    def decisions(self, traces: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        game = self.context.game
        distinct, which = np.unique(traces["reply"], return_inverse=True)
        return traces | {
            "guess": np.array([game.words[word] for word in traces["guess"]]),
            "reply": np.array([marks_of(int(reply), game.length) for reply in distinct])[which],
        }
