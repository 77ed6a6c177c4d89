"""The limits of size, checked before anything is allocated."""

import ctypes
import os
import sys

from olsim.data.table import bad_file

MAX_FEATURES = 100_000_000  # one weight vector this long takes 800 MB


def physical_memory() -> int:
    """In bytes."""
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # A MEMORYSTATUSEX, which starts with its own size.
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[1]
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def byte_limit() -> int:
    """Half of the machine's memory, since the bytes and their numbers are held together."""
    return physical_memory() // 2


def check_bytes(size: int, origin: str) -> None:
    if size > byte_limit():
        raise bad_file(
            f"{origin} needs at least {size / 1e9:,.1f} GB, more than half of this machine's "
            "memory. Use fewer rows or columns."
        )


def check_width(width: int, place: str) -> None:
    if width > MAX_FEATURES:
        raise bad_file(
            f"{place}: {width:,} features are more than the limit of {MAX_FEATURES:,}. "
            "Renumber the features, or hash them into a smaller range."
        )
