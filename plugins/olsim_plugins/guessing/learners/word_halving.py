from collections.abc import Iterator

import numpy as np
from pydantic import PositiveInt

import olsim


class HalvingGuesser(olsim.GuessingLearner):
    """Guess the word whose worst reply leaves the fewest survivors.

    It weighs the survivors first and then the whole list, at most `shortlist` words of each, evenly
    spaced, and keeps the first of the best. So it guesses a word that cannot be the secret only if
    that tells it more.

    Guarantee: if at most B words can survive its first guess, it makes at most B mistakes, since
    each later one rules out a word. No bound like log2 holds: aa, bb, cc, ... go one at a time.
    """

    kind = "halving"
    source = "Knuth 1977, for Mastermind"

    shortlist: PositiveInt = 10_000

    def start(self, game: olsim.GuessingGame) -> None:
        self.survivors = game.candidates()
        self.listed = len(game.words)
        self.tries = min(self.shortlist, self.listed)
        self.after_opening = self.listed

    def predict(self) -> int:
        size = self.survivors.size
        own = min(self.tries, size)
        best, fewest = 0, size + 1
        for k in range(own + (self.tries if size < self.listed else 0)):
            if k < own:
                word = self.survivors.word(k * size // own)
            else:
                word = (k - own) * self.listed // self.tries
            worst = self.survivors.split(self.survivors.spelling(word))[1].max()
            if worst < fewest:
                best, fewest = word, worst
            if fewest == 1:
                break
        if size == self.listed:
            self.after_opening = fewest
        return best

    def update(self, guess: np.ndarray, reply: int) -> None:
        self.survivors.restrict(guess, reply)

    def guarantees(self, match: olsim.GuessingMatch) -> Iterator[olsim.Guarantee]:
        bound = min(self.after_opening, self.listed - 1)
        yield olsim.Guarantee("halving", mistakes=bound, every_round=True)
