"""The heap of compiled code: blocks with counted references, reused through free lists.

A block's header lies just before it. A loop that gives up releases nothing, since its whole heap
is freed with it. `runtime.heap` reads the same words from Python.
"""

from collections.abc import Callable, Sequence

from olsim.compiler.analysis.types import BUFFER, OBJECT
from olsim.compiler.codegen import flow, ir
from olsim.compiler.codegen.ir import Reg
from olsim.compiler.runtime.heap import (
    BYTES,
    CHUNKS,
    COUNT,
    DROP,
    END,
    FOREIGN,
    FREE,
    FREE_LIST,
    LISTS,
)

_HEADER, _CHUNK = 64, 1 << 16
# Keeps blocks of one size off the same lines of the CPU's cache.
_STAGGER = 192


def llvm_type(slot: str) -> str:
    return "ptr" if slot in (BUFFER, OBJECT) else slot


def _get(base: Reg, word: int, kind: str = "ptr") -> Reg:
    return ir.load(kind, base.plus(8 * word), "heap")


def _set(base: Reg, word: int, value: Reg) -> None:
    ir.store(value, base.plus(8 * word), "heap")


def foreign(name: tuple[str, ...], heap: Reg | None = None) -> Reg:
    """An address that `runtime.foreign` looks up when the loop is loaded."""
    function = ir.current()
    number = function.module.foreign.setdefault(name, len(function.module.foreign))
    table = ir.load_constant("ptr", (function.heap if heap is None else heap).plus(8 * FOREIGN))
    return ir.load_constant("ptr", table.plus(8 * number))


def _run(name: str, attributes: str, write: Callable[..., Reg | None], *inputs: Reg) -> Reg:
    return ir.call(ir.routine(name, attributes, write, *inputs), name, *inputs)


def _carve(heap: Reg, size: Reg) -> Reg:
    """A block that has never been used, or null."""
    room = _get(heap, END, "i64") - _get(heap, FREE, "i64")
    with flow.when(room < size + _STAGGER):
        length = ir.intrinsic("smax", size + (_STAGGER + 2 * _HEADER), ir.whole(_CHUNK))
        chunk = ir.call_at("ptr", foreign(("python", "PyMem_RawMalloc"), heap), length)
        with flow.when(chunk.eq(ir.NULL)):
            ir.close("ret ptr null")
        _set(chunk, 0, _get(heap, CHUNKS))
        _set(heap, CHUNKS, chunk)
        start = chunk.to("ptrtoint", "i64")
        _set(heap, FREE, (start + (_HEADER + 8)) & -_HEADER)
        _set(heap, END, start + length)
    start = _get(heap, FREE, "i64")
    _set(heap, FREE, start + size + _STAGGER)
    return (start + _HEADER).to("inttoptr", "ptr")


def _take(heap: Reg, size: Reg, first_list: Reg) -> Reg:
    power = ir.whole(64) - ir.intrinsic("ctlz", size + (_HEADER - 1), ir.TRUE)
    free_list = heap.plus((first_list + power) * 8)
    found = flow.Variable(_get(free_list, 0))
    with flow.when(found.get().eq(ir.NULL), rarely=True):
        inputs = heap, ir.whole(1).op("shl", power)
        ir.routine("carve", "cold noinline", _carve, *inputs)
        found.set(ir.call("ptr", "carve", *inputs, memory="heap"))
        with flow.when(found.get().eq(ir.NULL)):
            ir.close("ret ptr null")
        _set(found.get(), COUNT, ir.NULL)
        _set(found.get(), FREE_LIST, free_list)
    block = found.get()
    _set(free_list, 0, _get(block, COUNT))  # A free block's count links it to the next.
    _set(block, COUNT, ir.whole(1))
    _set(block, BYTES, size)
    return block


def allocate(size: Reg, slot: str, *, items: bool, drop: str = "") -> Reg:
    """A block of so many bytes, which the caller holds. `drop` releases what an object holds.

    An array's `items` never reuse an object's memory, as LLVM is told that the two never overlap.
    """
    function = ir.current()
    first_list = ir.whole(LISTS + 64 * items)
    block = _run("allocate", "alwaysinline", _take, function.heap, size, first_list)
    flow.give_up_if(block.eq(ir.NULL), "it runs out of memory")
    if drop:
        _set(block, DROP, Reg("ptr", f'@"{drop}"'))
    function.held[block.name] = slot
    return block


def _retain(block: Reg) -> None:
    with flow.when(block.ne(ir.NULL)):
        _set(block, COUNT, _get(block, COUNT, "i64") + 1)


def retain(block: Reg) -> None:
    if block.known is None:
        _run("retain", "alwaysinline", _retain, block)


def release(block: Reg, slot: str) -> None:
    def write(block: Reg) -> None:
        with flow.when(block.ne(ir.NULL)):
            count = _get(block, COUNT, "i64") - 1
            _set(block, COUNT, count)
            with flow.when(count.eq(0)):
                if slot == OBJECT:
                    ir.call_at("void", _get(block, DROP), block)
                free_list = _get(block, FREE_LIST)
                _set(block, COUNT, _get(free_list, 0))
                _set(free_list, 0, block)

    if block.known is None:
        _run(f"release_{slot}", "alwaysinline", write, block)


def counted(parts: Sequence[Reg], slots: Sequence[str]) -> list[tuple[Reg, str]]:
    """The parts that are references, each with its kind of slot."""
    pairs = zip(parts, slots, strict=True)
    return [(part, slot) for part, slot in pairs if slot in (BUFFER, OBJECT) and part.known is None]


def hold(parts: Sequence[Reg], slots: Sequence[str]) -> None:
    """Takes over references that have been counted already."""
    ir.current().held.update((part.name, slot) for part, slot in counted(parts, slots))


def release_all_but(kept: set[str]) -> None:
    held = ir.current().held
    for name in [name for name in held if name not in kept]:
        release(Reg("ptr", name), held.pop(name))


def hand_over(parts: Sequence[Reg], slots: Sequence[str], kept: set[str]) -> None:
    """Gives each part a reference of its own, and releases all others that are not to be `kept`."""
    held = ir.current().held
    for part, _ in counted(parts, slots):
        if part.name in held and part.name not in kept:
            del held[part.name]
        else:
            retain(part)
    release_all_but(kept)
