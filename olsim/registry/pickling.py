"""Copies objects to a new process, with the plugin classes that they use.

A class from a script or a notebook goes by value. Any other is imported again, and must not
have changed.
"""

import io
import pickle
import sys
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle
import numpy as np

from olsim.compiler.analysis.sources import digest_of_class
from olsim.core.plugin import Plugin
from olsim.registry.files import load_file


def dumps(value: object) -> bytes:
    files: dict[str, None] = {}
    digests: dict[type, str] = {}

    class Pickler(cloudpickle.Pickler):
        def reducer_override(self, thing: object) -> object:
            if type(thing) is np.ndarray and (layout := _strided_layout(thing)):
                return _view, layout
            reduced = super().reducer_override(thing)
            if reduced is NotImplemented and isinstance(thing, type | FunctionType):  # By name.
                if str(thing.__module__).startswith("olsim_file_"):
                    files[str(sys.modules[thing.__module__].__file__)] = None
                if isinstance(thing, type) and issubclass(thing, Plugin):
                    digests[thing] = digest_of_class(thing)
            return reduced

    with io.BytesIO() as buffer:
        Pickler(buffer).dump(value)
        return pickle.dumps(list(files)) + pickle.dumps(digests) + buffer.getvalue()


def loads(content: bytes) -> Any:
    with io.BytesIO(content) as buffer:
        for file in pickle.load(buffer):
            load_file(Path(file))
        for cls, digest in pickle.load(buffer).items():
            if digest_of_class(cls) != digest:
                raise ImportError(f"{cls.__name__} differs from what its file now defines")
        return pickle.load(buffer)


def _strided_layout(array: np.ndarray) -> tuple[object, ...] | None:
    """Pickle makes such a view contiguous and writeable, which moves a sum's last digits."""
    base = array.base
    if (
        type(base) is not np.ndarray
        or not base.flags.forc
        or array.flags.forc
        or array.dtype.hasobject
    ):
        return None
    offset = array.ctypes.data - base.ctypes.data
    return base, offset, array.shape, array.dtype, array.strides, array.flags.writeable


def _view(
    base: np.ndarray,
    offset: int,
    shape: tuple[int, ...],
    dtype: np.dtype,
    strides: tuple[int, ...],
    writeable: bool,
) -> np.ndarray:
    array = np.ndarray(shape, dtype, base, offset, strides)
    array.flags.writeable &= writeable
    return array
