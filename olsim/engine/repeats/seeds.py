"""The first states of many streams at once. NumPy takes 12 µs to seed each."""

from collections.abc import Iterator, Sequence

import numpy as np

from olsim.core.copies import entropy_of

# The constants of NumPy's SeedSequence, which is O'Neill's seed_seq_fe, and of PCG64.
_MIXING, _DRAWING = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)
_LEFT, _RIGHT = 0xCA01F9DD, 0x4973F715
_MULTIPLIER, _MASK = 0x2360ED051FC65DA44385DF649FCCF645, 2**128 - 1
_POOL = 4


class _Hash:
    def __init__(self, first: int, factor: int) -> None:
        self._constant, self._factor = first, factor

    def __call__(self, words: np.ndarray) -> np.ndarray:
        words = words ^ self._constant
        self._constant = self._constant * self._factor % 2**32
        words *= self._constant
        return words ^ (words >> 16)


def first_states(seed: int, repeats: Sequence[int], owner: str) -> Iterator[dict[str, object]]:
    """For each repeat, the `state` of the bit generator of `stream(seed, repeat, owner)`."""
    digests = b"".join([entropy_of(seed, repeat, owner) for repeat in repeats])
    entropy = np.frombuffer(digests, "<u4").reshape(len(repeats), -1).T
    hashed = _Hash(*_MIXING)
    pool = [hashed(words) for words in entropy[:_POOL]]
    for source in range(len(entropy)):
        for target in range(_POOL):
            if source != target:
                given = pool[source] if source < _POOL else entropy[source]
                mixed = pool[target] * _LEFT - hashed(given) * _RIGHT
                pool[target] = mixed ^ (mixed >> 16)
    hashed = _Hash(*_DRAWING)
    words = np.stack([hashed(pool[i % _POOL]) for i in range(8)], axis=1).astype("<u4").view("<u8")
    for high, low, step_high, step_low in words.tolist():
        step = (step_high << 65 | step_low << 1 | 1) & _MASK
        state = {"state": (((high << 64 | low) + step) * _MULTIPLIER + step) & _MASK, "inc": step}
        yield {"bit_generator": "PCG64", "state": state, "has_uint32": 0, "uinteger": 0}
