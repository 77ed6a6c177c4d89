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
            if type(thing) is np.ndarray and _is_strided_view(thing):
                return _view, _layout_of(thing)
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


def _is_strided_view(array: np.ndarray) -> bool:
    """Pickle would make it contiguous and writeable, and a sum's last digits follow the layout."""
    within = type(array.base) is np.ndarray and array.base.flags.forc
    return within and not array.flags.forc and not array.dtype.hasobject


def _layout_of(array: Any) -> tuple[object, ...]:
    offset = array.ctypes.data - array.base.ctypes.data
    return array.flags.writeable, array.shape, array.dtype, array.base, offset, array.strides


def _view(writeable: bool, *layout: Any) -> np.ndarray:
    array = np.ndarray(*layout)
    array.flags.writeable &= writeable
    return array
