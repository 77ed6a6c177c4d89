import unicodedata

import numpy as np

import olsim


class Secret(olsim.GuessingAdversary):
    """Fix a secret `word`, and mark each guess against it. By default each repeat draws its own."""

    kind = "secret"
    behaviour = "oblivious"

    word: str | None = None

    def start(self, game: olsim.GuessingGame) -> None:
        if self.word is None:
            place = int(self.rng.integers(len(game.words)))
        elif (word := unicodedata.normalize("NFC", self.word.lower())) in game.words:
            place = game.words.index(word)
        else:
            message = f"'{self.word}' is not among the game's words. Choose one that is."
            raise olsim.InputError(message, key="word")
        self.secret = olsim.Candidates(game.letters[place : place + 1])

    def respond(self, t: int, guess: np.ndarray) -> int:
        return self.secret.replies(guess)[0]
