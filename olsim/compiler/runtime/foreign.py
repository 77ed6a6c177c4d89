"""The addresses of the C functions that compiled code calls: NumPy's, Python's or the system's.

Calling NumPy's inner loops, sorts and samplers gives NumPy's very numbers, ties and draws included.
"""

import ctypes
import functools
import importlib
import sys

import numpy as np

from olsim.compiler.refusals import CannotCompile
from olsim.compiler.runtime.heap import words_at

_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
# Places in NumPy's C API, which stay the same throughout version 2.
_LOOPS, _LOOP_DATA = 2, 3  # words of a PyUFuncObject, after Python's own header
_GET_ARRAY_FUNCTIONS, _SORT, _ARGSORT = 365, 33, 36
_API = {"Type": 2, "New": 93, "Partition": 296, "ArgPartition": 297}


def bit_generator_of(generator: np.random.Generator) -> int:
    """The address of its `bitgen_t`."""
    return int(_capsule_pointer(generator.bit_generator.capsule, b"BitGenerator"))


def _word(address: int, number: int) -> int:
    return words_at(address + 8 * number, 1)[0] if address else 0


def _pcg64() -> int:
    """The function by which a PCG64 is known, or 0 if its state is not two native 128-bit words."""
    generator = np.random.Generator(np.random.PCG64(0))
    state, function = words_at(bit_generator_of(generator), 2)
    numbers = generator.bit_generator.state["state"]
    wanted = b"".join(numbers[name].to_bytes(16, sys.byteorder) for name in ("state", "inc"))
    return function if ctypes.string_at(_word(state, 0), 32) == wanted else 0


def _of_ufunc(word: int, module: str, name: str, signature: str) -> int:
    ufunc = getattr(importlib.import_module(module), name)
    return _word(_word(id(ufunc) + object.__basicsize__, word), ufunc.types.index(signature))


def _in_api(place: int) -> int:
    api = importlib.import_module("numpy._core._multiarray_umath")._ARRAY_API
    return _word(_capsule_pointer(api, None), place)


def _sorter(word: int, dtype: str) -> int:
    get = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object)(_in_api(_GET_ARRAY_FUNCTIONS))
    return _word(get(np.dtype(dtype)), word)


def _exported(library: ctypes.CDLL, name: str) -> int:
    return ctypes.cast(getattr(library, name, 0), ctypes.c_void_p).value or 0


@functools.cache
def address_of(name: tuple[str, ...]) -> int:
    match name:
        case "python", function:
            found = _exported(ctypes.pythonapi, function)
        case "windows", function:
            # By name, as the old msvcrt may be loaded too, and its maths has other last digits.
            library = "ntdll" if function == "__chkstk" else "ucrtbase"
            found = _exported(ctypes.CDLL(library), function)
        case "numpy", function:
            found = _in_api(_API[function.removeprefix("PyArray_")])
        case ("pcg64",):
            return _pcg64()
        case "random", function:
            found = _exported(ctypes.CDLL(np.random._generator.__file__), function)
        case "loop", module, ufunc, signature:
            found = _of_ufunc(_LOOPS, module, ufunc, signature)
        case "loop data", module, ufunc, signature:
            return _of_ufunc(_LOOP_DATA, module, ufunc, signature)
        case "sort" | "argsort" as job, dtype, stable:
            found = _sorter((_SORT if job == "sort" else _ARGSORT) + 2 * bool(stable), dtype)
    if not found:
        raise CannotCompile.because(f"there is no C function for {' '.join(name)}")
    return found
