"""Machine code that calls the system's C library."""

import llvmlite.binding as llvm
import pytest

from olsim.compiler.refusals import CannotCompile
from olsim.compiler.runtime.machine import ENTRY, Executable, MachineCode, target_machine

# Its frame is larger than a page, which on Windows takes a call to __chkstk.
LOOP = """
declare double @{name}(double)
define i64 @{entry}(i64 %heap, i64 %root, i64 %first, i64 %last) {{
  %frame = alloca [20000 x i64]
  store volatile i64 %last, ptr %frame
  %x = sitofp i64 %last to double
  %y = call double @{name}(double %x)
  %result = fptosi double %y to i64
  ret i64 %result
}}"""


def calling(name):
    machine = target_machine()
    module = llvm.parse_assembly(LOOP.format(name=name, entry=ENTRY))
    module.triple = machine.triple
    return Executable(MachineCode(machine.emit_object(module), {}, (), (), ()))


def test_a_function_of_libm_is_found():
    assert calling("log2")(0, 0, 1, 1024) == 10


def test_a_missing_function_is_a_refusal_and_no_crash(capfd):
    with pytest.raises(CannotCompile, match="C function"):
        calling("no_such_function")
    assert capfd.readouterr().err == ""
