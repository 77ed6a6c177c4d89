from collections.abc import Iterator

import numpy as np

import olsim


class ConsistentGuesser(olsim.GuessingLearner):
    """Guess the first word that no reply has ruled out.

    Guarantee: with n words it makes at most n - 1 mistakes, since each rules out the word guessed.
    """

    kind = "consistent"
    source = "Shalev-Shwartz and Ben-David 2014, section 21.1"

    def start(self, game: olsim.GuessingGame) -> None:
        self.survivors = game.candidates()

    def predict(self) -> int:
        return self.survivors.word(0)

    def update(self, guess: np.ndarray, reply: int) -> None:
        self.survivors.restrict(guess, reply)

    def guarantees(self, match: olsim.GuessingMatch) -> Iterator[olsim.Guarantee]:
        yield olsim.Guarantee("consistent", mistakes=len(match.game.words) - 1, every_round=True)
