"""An adaptive arithmetic code for whole numbers, in exact integer arithmetic."""

from collections import defaultdict
from collections.abc import Hashable

from olsim.errors import InputError

LARGEST = 2**40
_PRECISION = 64
_UNARY = 8


class _Coder:
    """Both ends keep the same counts, so no table of frequencies has to be sent.

    A number is a row of yes-or-no answers: is it 0, is it negative, is it larger than 1, than 2,
    and so on, and then its binary digits. Each question has counts of its own in each `context`.
    """

    def __init__(self) -> None:
        self.width = 1 << _PRECISION
        self.counts: dict[Hashable, list[int]] = defaultdict(lambda: [1, 1])

    def _choose(self, cut: int, answer: bool) -> bool:
        raise NotImplementedError

    def _shift(self) -> None:
        raise NotImplementedError

    def _ask(self, question: Hashable, answer: bool) -> bool:
        counts = self.counts[question]
        cut = self.width * counts[0] // (counts[0] + counts[1])
        answer = self._choose(cut, answer)
        self.width = self.width - cut if answer else cut
        counts[answer] += 2  # from 1 in steps of 2: the Krichevsky-Trofimov estimate
        while self.width < 1 << (_PRECISION - 8):
            self.width <<= 8
            self._shift()
        return answer

    def number(self, context: Hashable, value: int = 0) -> int:
        """The encoder writes `value`. The decoder ignores it, and returns what was written."""
        if not self._ask((context, "zero"), value != 0):
            return 0
        sign = -1 if self._ask("sign", value < 0) else 1
        for size in range(1, _UNARY):
            if not self._ask((context, size), abs(value) > size):
                return sign * size
        rest, digits, found = abs(value) - _UNARY + 1, 1, 1
        while self._ask((context, "digits", digits), rest.bit_length() > digits):
            digits += 1
            if digits > LARGEST.bit_length():
                raise InputError("The code is damaged: it holds a number that is too large.")
        for place in reversed(range(digits - 1)):
            found = 2 * found + self._ask("digit", bool(rest >> place & 1))
        return sign * (found + _UNARY - 1)


class Encoder(_Coder):
    def __init__(self) -> None:
        super().__init__()
        self.low, self.length = 0, _PRECISION // 8

    def _choose(self, cut: int, answer: bool) -> bool:
        if answer:
            self.low += cut
        return answer

    def _shift(self) -> None:
        self.low <<= 8
        self.length += 1

    def finish(self) -> bytes:
        """A point of the last interval, less the zero bytes at its end."""
        spare = self.width.bit_length() - 1
        point = -(-self.low >> spare) << spare
        return point.to_bytes(self.length).rstrip(b"\0")


class Decoder(_Coder):
    def __init__(self, code: bytes) -> None:
        super().__init__()
        self.bytes, self.offset = iter(code), 0
        for _ in range(_PRECISION // 8):
            self._shift()

    def _choose(self, cut: int, answer: bool) -> bool:
        answer = self.offset >= cut
        if answer:
            self.offset -= cut
        return answer

    def _shift(self) -> None:
        self.offset = self.offset << 8 | next(self.bytes, 0)
