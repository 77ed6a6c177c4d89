"""Answers the calls that compiled code makes into Python. They must cost about a microsecond."""

import ctypes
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

_FLOAT, _VECTOR, _OTHER = types.FLOAT64, Array(types.FLOAT64, 1), "something else"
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
        layout = struct.Struct("8x" + "".join("d" if s == "double" else "q" for s in slots))
        unpack, of_player = layout.unpack_from, isinstance(callback.given[0], InPython)
        call = _Call(callback, self._image, self._players).function()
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
            result = call(*unpack(words))
            if result is None:
                words[0] = 0
            elif type(result) is np.ndarray and result.strides == (8,) and result.dtype is _FLOAT:
                self._kept = result
                words[0], words[1] = 2, id(result)
            elif type(result) in _NUMBERS and (type(result) is not int or result.bit_length() < 64):
                words[0], words[1] = _NUMBERS[type(result)], _word_of(result)
            else:
                send(_as_move(result), words)

        def from_library(words: memoryview) -> None:
            self.libraries = True
            try:
                result = call(*unpack(words))
            except Exception as error:  # The plugin may catch it.
                raise NeedsPython.because(f"a call raises {type(error).__name__}") from None
            outputs = result if isinstance(result, tuple) else (result,)
            # It will be copied, which a view must not be.
            if any(type(out) is np.ndarray and _is_lent(out) for out in outputs):
                raise NewResult(callback.site, None)
            send(result, words)

        return from_player if of_player else from_library


class _Call:
    """A callback as one expression, which is quicker than a function for each argument.

    A player gets copies of arrays, and a library gets views.
    """

    def __init__(self, callback: Callback, image: Image, players: Sequence[object]) -> None:
        self._callback, self._image, self._players = callback, image, players
        self._copies = isinstance(callback.given[0], InPython)
        self._space: dict[str, object] = {}

    def function(self) -> Callable[..., object]:
        given, names = self._callback.given, self._callback.names
        words = [f"w{i}" for i in range(sum(len(types.slots(kind)) for kind in given))]
        callee, *arguments = self._each(given, words)
        split = len(arguments) - len(names)
        arguments[split:] = map("{}={}".format, names, arguments[split:])
        text = f"lambda {', '.join(words)}: {callee}({', '.join(arguments)})"
        return cast(Callable[..., object], eval(text, self._space))

    def _name(self, thing: object) -> str:
        self._space[name := f"k{len(self._space)}"] = thing
        return name

    def _each(self, kinds: Sequence[Type], words: Sequence[str]) -> list[str]:
        found = []
        for kind in kinds:
            count = len(types.slots(kind))
            found.append(self._value(kind, words[:count]))
            words = words[count:]
        return found

    def _value(self, kind: Type, words: Sequence[str]) -> str:
        name = self._name
        match kind:
            case Scalar() if kind.python and kind.dtype.kind != "b":
                return words[0]
            case Scalar() if kind.dtype.kind in "bf":
                return f"{name(bool if kind.python else kind.dtype.type)}({words[0]})"
            case Scalar():
                return f"{name(np.int64)}({words[0]}).astype({name(kind.dtype)})"
            case Array():
                return f"{name(_array_reader(kind, self._copies))}({', '.join(words[1:])})"
            case Struct():
                tag, items = kind.tag, f"[{', '.join(self._each(kind.items, words))}]"
                if isinstance(tag, type) and issubclass(tag, tuple):
                    return f"{name(tuple.__new__)}({name(tag)}, {items})"
                if isinstance(tag, type | types.Bound):
                    return f"{name(parts.joined)}({name(tag)}, {items})"
                return items  # a list that is written in the call
            case types.Union():
                own = ([words[i] for i in types.places(kind, one)] for one in kind.options)
                options = enumerate(map(self._value, kind.options, own))
                return f"({''.join(f'{v} if {words[0]} == {n} else ' for n, v in options)}None)"
            case InPython():
                return f"{name(self._players[kind.number])}.{kind.method}"
            case types.Ref():
                return f"{name(self._image.copy_of_list)}({name(kind)}, {words[0]})"
            case types.Rng():
                return f"{name(self._image.generators)}[{words[0]}]"
        return name(cast(Const, kind).value)


def _array_reader(kind: Array, copies: bool) -> Callable[..., np.ndarray]:
    dtype, ndim, width, from_bytes = kind.dtype, kind.ndim, kind.dtype.itemsize, np.frombuffer
    fixed = (Access.READ_ONLY.value, Access.LENT.value)

    def view(data: int, access: int, *extents: int) -> np.ndarray:
        array = np.ndarray(extents[:ndim], dtype, _MEMORY, data - 8, extents[ndim:])
        array.flags.writeable = access == Access.WRITABLE
        return array

    def copy(data: int, access: int, *extents: int) -> np.ndarray:
        if access not in fixed:
            raise NeedsPython.because("the game lets a player change one of its arrays")
        array = view(data, access, *extents).copy()
        array.flags.writeable = False
        return array

    def copy_vector(data: int, access: int, length: int, stride: int) -> np.ndarray:
        if stride == width and access in fixed:
            return from_bytes(_MEMORY[data - 8 : data - 8 + length * width].tobytes(), dtype)
        return copy(data, access, length, stride)

    return view if not copies else copy_vector if ndim == 1 else copy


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
