"""The words of a guessing game that no reply has ruled out."""

import numpy as np

from olsim.errors import MatchError

MARKS = "-YG"


def spelt(word: str) -> np.ndarray:
    """A word as its code points."""
    return np.array([ord(letter) for letter in word], np.int32)


def marks_of(reply: int, length: int) -> str:
    """A reply as text, such as -YGG-."""
    return "".join(MARKS[reply // 3**place % 3] for place in reversed(range(length)))


class Candidates:
    """The words that could still be the secret. `size` is their number, which is never 0.

    A word is its place in the list, from 0. A guess is a `spelling`. A reply is a number in base 3
    with a digit for each letter of the guess, the first letter's highest: 2 if the secret has that
    letter there, else 1 if it has one elsewhere that no other mark has claimed, else 0. The reply
    `solved` is all 2s. A plugin may call any method during a round.

    Parameters
    ----------
    letters : array
        A row of code points for each word.

    Examples
    --------
    >>> left = olsim.Candidates(np.array([[97, 98], [98, 97], [97, 97]]))  # ab, ba, aa
    >>> left.replies(left.spelling(0))
    array([8, 4, 6])
    """

    def __init__(self, letters: np.ndarray) -> None:
        self.size, self.solved = len(letters), 3 ** letters.shape[1] - 1
        self._letters = letters
        self._words = np.arange(self.size, dtype=np.int64)
        # The survivors' letters, a row for each place, so that a guess is marked in a few passes.
        self._places = letters.T.copy()

    def word(self, rank: int) -> int:
        """The survivor with so many others before it in the list."""
        if not 0 <= rank < self.size:
            raise IndexError("there is no survivor of that rank")
        return self._words[rank]

    def spelling(self, word: int) -> np.ndarray:
        """The code points of a word of the list, surviving or not."""
        if not 0 <= word < len(self._letters):
            raise IndexError("the list has no such word")
        return self._letters[word]

    def replies(self, guess: np.ndarray) -> np.ndarray:
        """The reply that each survivor would give, in their order."""
        if len(guess) != len(self._places):
            raise ValueError("a guess must be as long as the words")
        places, size = self._places, self.size
        replies = np.zeros(size, np.int64)
        for i in range(len(guess)):
            # Greens claim their letters first, and then yellows from the left.
            spare = np.zeros(size, np.int64)
            for j in range(len(guess)):
                if guess[j] != guess[i]:
                    spare += places[j, :size] == guess[i]
                elif j < i:
                    spare -= places[j, :size] != guess[i]
            green = places[i, :size] == guess[i]
            replies *= 3
            replies += green
            replies += green | (spare > 0)
        return replies

    def split(self, guess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The replies that a guess can get, in rising order, and how many survivors give each."""
        replies = self.replies(guess)
        if self.solved < 8 * self.size + 256:
            counts = np.bincount(replies)
            possible = np.flatnonzero(counts)
            return possible, counts[possible]
        replies.sort()
        starts = np.searchsorted(replies, replies)
        firsts = np.flatnonzero(starts == np.arange(self.size))
        return replies[firsts], np.bincount(starts)[firsts]

    def allows(self, guess: np.ndarray, reply: int) -> bool:
        """Whether some survivor gives this reply."""
        return bool(np.any(self.replies(guess) == reply))

    def restrict(self, guess: np.ndarray, reply: int) -> None:
        """Keep the survivors that give this reply. If none does, raise and keep all."""
        kept = np.flatnonzero(self.replies(guess) == reply)
        if len(kept) == 0:
            raise MatchError("no word of the list fits the replies so far")
        self.size = len(kept)
        for rank in range(self.size):
            self._words[rank] = self._words[kept[rank]]
            for place in range(len(self._places)):
                self._places[place, rank] = self._places[place, kept[rank]]
