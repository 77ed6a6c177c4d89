"""Machine code for one loop, and the running of it."""

import ctypes
import functools
import struct
import sys
from dataclasses import dataclass, field

import llvmlite.binding as llvm
import numpy as np

from olsim.compiler.analysis.types import Shape, Type
from olsim.compiler.refusals import Blocker, CannotCompile, NeedsPython
from olsim.compiler.runtime import foreign
from olsim.compiler.runtime.callbacks import Callback

ENTRY = "olsim_enter"
_WINDOWS = sys.platform == "win32"
_ELF_TABLES = b".symtab", b".strtab"
_Entry = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * 4)


@dataclass
class MachineCode:
    """An object file, with the `shapes` of the state that it plays from.

    `foreign` names the functions that it calls. `reasons` and `places` explain why it gave up.
    At its `blockers` it gives up, unless they are among its `callbacks` into Python, which have
    given these types of `results`.
    It has agreed with Python for `checked_rounds`, unless there is a `disagreement`.
    """

    content: bytes
    shapes: dict[str, Shape]
    foreign: tuple[tuple[str, ...], ...]
    reasons: tuple[str, ...]
    places: tuple[Blocker, ...]
    blockers: tuple[Blocker, ...] = ()
    callbacks: tuple[Callback, ...] = ()
    results: dict[str, tuple[Type, ...]] = field(default_factory=dict)
    checked_rounds: int = 0
    disagreement: Blocker | None = None


@functools.cache
def host() -> tuple[str, str, str]:
    return (
        llvm.get_process_triple(),
        llvm.get_host_cpu_name(),
        llvm.get_host_cpu_features().flatten(),
    )


def target_machine(speed_level: int = 3) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, cpu, features = host()
    target = llvm.Target.from_triple(triple)
    models = "default", "jitdefault"
    if target.name.startswith("x86"):  # JITLink keeps constants within reach of a short address.
        models = ("static", "jitdefault") if _WINDOWS else ("pic", "small")
    return target.create_target_machine(cpu, features, speed_level, *models, jit=True)


def _undefined_symbols(content: bytes) -> list[str]:
    """Those of an ELF object, which is what llvmlite writes on Windows too."""
    file = llvm.ObjectFileRef.from_data(content)
    tables = {s.name(): s.data() for s in file.sections() if s.name() in _ELF_TABLES}
    symbols, names = (tables[name] for name in _ELF_TABLES)
    starts = (start for start, section in struct.iter_unpack("<I2xH16x", symbols) if not section)
    return [names[start : names.index(0, start)].decode() for start in starts if start]


class Executable:
    """Runs without the GIL, so that Ctrl-C is heard even during a round that never ends."""

    def __init__(self, code: MachineCode) -> None:
        self.code = code
        self.offsets = {key: shape.offsets() for key, shape in code.shapes.items()}
        self.foreign = np.array([*map(foreign.address_of, code.foreign), 0], np.uint64)
        linker = llvm.JITLibraryBuilder().add_object_img(code.content).export_symbol(ENTRY)
        if _WINDOWS:
            for name in _undefined_symbols(code.content):
                linker.import_symbol(name, foreign.address_of(("windows", name)))
        else:
            linker.add_current_process()
        # JITLink keeps an object's sections close together, which Arm's short jumps need.
        self._jit = llvm.create_lljit_compiler(
            target_machine(), use_jit_link=not _WINDOWS, suppress_errors=True
        )
        try:
            self._library = linker.link(self._jit, "loop")
        except RuntimeError:
            raise CannotCompile.because("it needs a C function that this system lacks") from None
        self._enter = _Entry(self._library[ENTRY])

    def __call__(self, heap: int, root: int, first: int, last: int) -> int:
        played: int = self._enter(heap, root, first, last)
        if played < 0:
            place, reason = divmod(-played, 1 << 16)
            raise NeedsPython(self.code.places[place]._replace(reason=self.code.reasons[reason]))
        return played
