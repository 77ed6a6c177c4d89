"""A generator's raw draws. Those of PCG64, NumPy's default, are computed in line."""

from collections.abc import Callable

from olsim.compiler.codegen import flow, ir, memory
from olsim.compiler.codegen.arrays import lanes
from olsim.compiler.codegen.ir import Reg

# The words of NumPy's `bitgen_t`.
_STATE, _NEXT_UINT64, _NEXT_DOUBLE = 0, 1, 3
_MULTIPLIER = 0x2360ED051FC65DA44385DF649FCCF645


def _pcg64(state: Reg, count: int) -> Reg:
    """Each lane jumps ahead from the same state, so none waits for another."""
    place = ir.load_constant("ptr", state)
    start, step = ir.load("i128", place, "random"), ir.load_constant("i128", place.plus(16))
    ahead = [
        start * _MULTIPLIER**k + step * sum(_MULTIPLIER**i for i in range(k))
        for k in range(1, count + 1)
    ]
    ir.store(ahead[-1], place, "random")
    high = lanes.gathered([one.op("lshr", 64).to("trunc", "i64") for one in ahead])
    mixed = high ^ lanes.gathered([one.to("trunc", "i64") for one in ahead])
    return ir.intrinsic("fshr", mixed, mixed, high.op("lshr", 58))


def _draws(rng: Reg, word: int, result: str, count: int, convert: Callable[[Reg], Reg]) -> Reg:
    def write(rng: Reg, pcg64: Reg) -> Reg:
        state, own, function = (
            ir.load_constant("ptr", rng.plus(8 * n)) for n in (_STATE, _NEXT_UINT64, word)
        )
        with flow.when(own.ne(pcg64), rarely=True):
            drawn = [ir.call_at(result, function, state, memory="random") for _ in range(count)]
            ir.close(f"ret {lanes.gathered(drawn)}")
        return convert(_pcg64(state, count))

    name, inputs = f"draw {count} {result}", (rng, memory.foreign(("pcg64",)))
    return ir.call(ir.routine(name, "alwaysinline", write, *inputs), name, *inputs)


def words(rng: Reg) -> Reg:
    """64 random bits."""
    return _draws(rng, _NEXT_UINT64, "i64", 1, lambda bits: bits)


def uniform(rng: Reg, count: int = 1) -> Reg:
    """So many floats from [0, 1)."""

    def convert(bits: Reg) -> Reg:
        return bits.op("lshr", 11).to("sitofp", "double") * 2.0**-53

    return _draws(rng, _NEXT_DOUBLE, "double", count, convert)
