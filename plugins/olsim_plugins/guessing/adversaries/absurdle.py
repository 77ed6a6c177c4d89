from collections.abc import Iterator

import numpy as np

import olsim


class Absurdle(olsim.GuessingAdversary):
    """Fix no secret, and give the reply that keeps the most words alive.

    Of equal replies it gives the one with the weakest marks, reading from the left, so it concedes
    only when one word is left and that word is guessed. It has no parameters.

    Guarantee: a word of n letters has at most K = 3^n - n - 1 wrong replies, so of m survivors at
    least (m - 1) / K survive a guess, and each guess is a mistake until one is left. Being greedy,
    it may force fewer mistakes than an adversary that looks ahead.
    """

    kind = "absurdle"
    source = "Absurdle, by qntm"

    def start(self, game: olsim.GuessingGame) -> None:
        self.survivors = game.candidates()

    def respond(self, t: int, guess: np.ndarray) -> int:
        replies, counts = self.survivors.split(guess)
        reply = replies[counts.argmax()]
        self.survivors.restrict(guess, reply)
        return reply

    def guarantees(self, match: olsim.GuessingMatch) -> Iterator[olsim.Guarantee]:
        wrong_replies = 3**match.game.length - match.game.length - 1
        survivors, forced = len(match.game.words), 0
        while survivors > 1:
            survivors, forced = -((1 - survivors) // wrong_replies), forced + 1
        yield olsim.Guarantee("absurdle", mistakes=lambda t: np.minimum(t, forced))
