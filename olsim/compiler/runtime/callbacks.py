"""Answers the calls that compiled code makes into Python. They must cost about a microsecond."""

import ctypes
import operator
import struct
import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import numpy as np

from olsim.compiler.analysis import parts, types
from olsim.compiler.analysis.types import Access, Array, Const, InPython, Scalar, Struct, Type
from olsim.compiler.refusals import NeedsPython
from olsim.compiler.runtime import heap
from olsim.compiler.runtime.packing import Image

Words = Sequence[int]
Reader = Callable[[Words], object]

_VECTOR, _OTHER = Array(types.FLOAT64, 1), "something else"
_NUMBERS = {c: n for n, c in enumerate((bool, int, float, np.bool_, np.int64, np.float64), 3)}
# What a player's method may return with no more compiling. A message names one by its place.
MOVES: tuple[Type, ...] = (types.NONE, Const(_OTHER), _VECTOR)
MOVES += tuple(Scalar(np.dtype(cls), not issubclass(cls, np.generic)) for cls in _NUMBERS)
# All of memory from address 8, since a slice of this is far quicker to make than one by ctypes.
_MEMORY = memoryview((ctypes.c_char * (sys.maxsize >> 1)).from_address(8)).cast("B")
_restore = ctypes.PYFUNCTYPE(None, *[ctypes.c_void_p] * 3)(("PyErr_Restore", ctypes.pythonapi))


class Callback(NamedTuple):
    """`given` has the callee's type and then the arguments', of which the last have `names`."""

    site: str
    given: tuple[Type, ...]
    names: tuple[str, ...]
    results: tuple[Type, ...]


class NewResult(Exception):
    """The call at `site` gave a `kind` of result for which there is no code. None can have none."""

    def __init__(self, site: str, kind: Type | None) -> None:
        self.site, self.kind = site, kind


class Answerer:
    """Serves the callbacks of one loop. `libraries` says whether it has called into one."""

    def __init__(
        self, callbacks: Sequence[Callback], image: Image, players: Sequence[object]
    ) -> None:
        self._image, self._players, self.libraries = image, players, False
        self._answers = [self._answer_to(callback) for callback in callbacks]
        self._kept: object = None  # the last result, until compiled code has copied it

    def serve(self, memory: heap.Heap) -> None:
        self._words = memory.words[heap.MESSAGE :].data
        self._errors = memory.words[heap.ERROR : heap.ERROR + 3]

    def __call__(self) -> None:
        self._answers[self._words[0]](self._words)

    def raise_if_failed(self) -> None:
        """Raises what the last call did."""
        if self._errors[0]:
            raised, self._errors[:] = self._errors.tolist(), 0
            _restore(*raised)

    def _answer_to(self, callback: Callback) -> Callable[[memoryview], None]:
        slots = [slot for kind in callback.given for slot in types.slots(kind)]
        unpack = struct.Struct("8x" + "".join("d" if s == "double" else "q" for s in slots))
        of_player = isinstance(callback.given[0], InPython)
        callee, *readers = self._readers(callback.given, range(len(slots)), of_player)
        split = len(readers) - len(callback.names)
        numbers = {kind: number for number, kind in enumerate(callback.results)}

        def send(result: object, words: memoryview) -> None:
            leaves: list[object] = []
            kind = _taken_apart(result, leaves)
            if kind not in numbers:
                raise NewResult(callback.site, kind)
            if len(leaves) >= heap.MESSAGE_WORDS:
                raise NewResult(callback.site, None)
            self._kept, words[0] = leaves, numbers[kind]
            for place, leaf in enumerate(leaves, 1):
                words[place] = _word_of(leaf)

        def from_player(words: memoryview) -> None:
            given = unpack.unpack_from(words)
            result = callee(given)(*[read(given) for read in readers])  # type: ignore[operator]
            if result is None:
                words[0] = 0
            elif type(result) is np.ndarray and result.dtype is types.FLOAT64 and result.ndim == 1:
                self._kept = result = np.ascontiguousarray(result)
                words[0], words[1] = 2, id(result)
            elif type(result) in _NUMBERS and (type(result) is not int or result.bit_length() < 64):
                words[0], words[1] = _NUMBERS[type(result)], _word_of(result)
            else:
                send(_as_move(result), words)

        def from_library(words: memoryview) -> None:
            self.libraries, given = True, unpack.unpack_from(words)
            arguments = [read(given) for read in readers]
            function = cast(Callable[..., object], callee(given))
            named = dict(zip(callback.names, arguments[split:], strict=True))
            try:
                result = function(*arguments[:split], **named)
            except Exception as error:  # The plugin may catch it.
                raise NeedsPython.because(f"a call raises {type(error).__name__}") from None
            outputs = result if isinstance(result, tuple) else (result,)
            # It will be copied, which a view must not be.
            if any(type(out) is np.ndarray and _is_lent(out) for out in outputs):
                raise NewResult(callback.site, None)
            send(result, words)

        return from_player if of_player else from_library

    def _readers(self, kinds: Sequence[Type], places: Words, copies: bool) -> list[Reader]:
        found = []
        for kind in kinds:
            count = len(types.slots(kind))
            found.append(self._reader(kind, places[:count], copies))
            places = places[count:]
        return found

    def _reader(self, kind: Type, places: Words, copies: bool) -> Reader:
        """Of the value whose slots are at these places. Arrays are `copies`, or else views."""
        match kind:
            case Scalar() if kind.python and kind.dtype.kind != "b":
                return operator.itemgetter(places[0])
            case Scalar() if kind.dtype.kind in "bf":
                make = bool if kind.python else kind.dtype.type
                return lambda words: make(words[places[0]])
            case Scalar():
                return lambda words: np.int64(words[places[0]]).astype(kind.dtype)
            case Array():
                return _array_reader(kind, operator.itemgetter(*places[1:]), copies)
            case Struct():
                readers, tag = self._readers(kind.items, places, copies), kind.tag
                if isinstance(tag, type) and issubclass(tag, tuple):
                    return lambda words: tuple.__new__(tag, [read(words) for read in readers])
                if not isinstance(tag, type | types.Bound):  # a list that is written in the call
                    return lambda words: [read(words) for read in readers]
                return lambda words: parts.joined(tag, [read(words) for read in readers])
            case types.Union():
                options = [
                    self._reader(one, [places[i] for i in types.places(kind, one)], copies)
                    for one in kind.options
                ]
                return lambda words: options[words[places[0]]](words)
            case InPython():
                return lambda words: getattr(self._players[kind.number], kind.method)
            case types.Ref():
                return lambda words: self._image.copy_of_list(kind, words[places[0]])
            case types.Rng():
                return lambda words: self._image.generators[words[places[0]]]
        return lambda words: cast(Const, kind).value


def _array_reader(kind: Array, fields: Callable[[Words], Words], copies: bool) -> Reader:
    dtype, ndim, width = kind.dtype, kind.ndim, kind.dtype.itemsize
    fixed = (Access.READ_ONLY.value, Access.LENT.value)

    def view(words: Words) -> np.ndarray:
        data, access, *extents = fields(words)
        array = np.ndarray(extents[:ndim], dtype, _MEMORY, data - 8, extents[ndim:])
        array.flags.writeable = access == Access.WRITABLE
        return array

    def copy(words: Words) -> np.ndarray:
        data, access, length, stride, *_ = fields(words)
        if access not in fixed:
            raise NeedsPython.because("the game lets a player change one of its arrays")
        if ndim == 1 and stride == width:
            return np.frombuffer(_MEMORY[data - 8 : data - 8 + length * width].tobytes(), dtype)
        array = view(words).copy()
        array.flags.writeable = False
        return array

    return copy if copies else view


def _is_lent(array: np.ndarray) -> bool:
    base = array.base
    while isinstance(base, np.ndarray):
        base = base.base
    return base is _MEMORY.obj or getattr(base, "obj", None) is _MEMORY.obj


def _as_move(result: object) -> object:
    """The game takes any vector of numbers as floats, and has no use for other objects."""
    if isinstance(result, np.floating):
        return float(result)
    if _taken_apart(result, []) is not None and getattr(result, "shape", None) != ():
        return result
    vector = isinstance(result, list) or hasattr(result, "__array__")
    try:
        array = np.asarray(result if vector else None)
    except (ValueError, TypeError, RuntimeError):
        return _OTHER
    return array.astype(float) if array.ndim == 1 and array.dtype.kind in "fiub" else _OTHER


def _taken_apart(value: object, leaves: list[object]) -> Type | None:
    """The type of a result, whose numbers and arrays are added to `leaves`."""
    if value is None or value is _OTHER:
        return Const(value)
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_field_defaults")):
        items = [_taken_apart(item, leaves) for item in value]
        return None if None in items else Struct(type(value), cast(tuple[Type], tuple(items)))
    if type(value) is np.ndarray and types.is_supported(value.dtype):
        leaves.append(np.ascontiguousarray(value) if value.ndim else value[()])
        return Array(value.dtype, value.ndim) if value.ndim else Scalar(value.dtype)
    leaves.append(value)
    return types.scalar_type(value)


def _word_of(leaf: object) -> int:
    if isinstance(leaf, np.ndarray):
        return id(leaf)
    if isinstance(leaf, float):
        return int.from_bytes(struct.pack("d", leaf), sys.byteorder, signed=True)
    return (int(cast(int, leaf)) + 2**63) % 2**64 - 2**63
