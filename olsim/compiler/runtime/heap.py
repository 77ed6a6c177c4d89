"""The heap of one loop, as Python sees it. `codegen.memory` writes the code that uses it."""

import ctypes

import numpy as np

# The heap's first words: its newest chunk, the unused part of that, the table of shared objects,
# that of foreign functions, and then two sets of free lists, one for each power of two.
CHUNKS, FREE, END, SHARED, FOREIGN, LISTS = range(6)
# A block's header, in words from its start.
COUNT, FREE_LIST, BYTES, DROP = range(-1, -5, -1)
# A list's words: its first item, how many it has, the room from there on, and their block.
FIRST, LENGTH, ROOM, STORAGE = range(4)
LIST_WORDS = 4

_free = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


def words_at(address: int, count: int) -> list[int]:
    return (ctypes.c_int64 * count).from_address(address)[:]


class Heap:
    """Memory that compiled code takes in chunks, all of which `clear` gives back."""

    def __init__(self, shared: int, foreign: int) -> None:
        self._words = np.zeros(LISTS + 128, np.int64)
        self.address, self._tables = self._words.ctypes.data, (shared, foreign)
        self._free, self._read = _free, words_at  # At exit, the module's names may go first.
        self.clear()

    def clear(self) -> None:
        chunk = int(self._words[CHUNKS])
        self._words[:] = 0
        self._words[SHARED], self._words[FOREIGN] = self._tables
        while chunk:
            (older,) = self._read(chunk, 1)
            self._free(chunk)
            chunk = older

    __del__ = clear
