"""Every call that compiles means what it does in Python, on edge cases and errors too."""

import importlib
import operator
import os
import re
import zlib
from pathlib import Path

import numpy as np
import pytest

from compiled import INPUTS, class_for, outcome
from olsim.compiler.codegen import build, registry
from olsim.compiler.codegen.build import load_library
from olsim.compiler.library.numpy import ufuncs
from olsim.compiler.library.scipy import special as scipy_special
from olsim.compiler.refusals import CannotCompile

_, *_SECTIONS = Path(__file__).with_name("library_cases.txt").read_text().split("\n## ")
CASES = {name: cases for name, *cases in (section.strip().splitlines() for section in _SECTIONS)}
DRAWS, EIGENVALUES, MISTAKES = map(CASES.pop, ("draws", "eigenvalues", "mistakes"))
UFUNCS = dict.fromkeys(ufuncs.UFUNCS, "np") | dict.fromkeys(scipy_special.UFUNCS, "scipy.special")
ORDINARY = [case for cases in CASES.values() for case in cases]


@pytest.fixture(autouse=True)
def _optimise_some(request, monkeypatch):
    """LLVM's optimiser would take most of the time, so by default only one case in 8 meets it."""
    if zlib.crc32(request.node.name.encode()) % int(os.environ.get("OLSIM_TEST_ONE_IN", 8)):
        monkeypatch.setattr(build, "SPEED_LEVEL", 0)


def outcomes(case, **keys):
    cls = class_for(case, INPUTS[0])
    return [outcome(cls, inputs, **keys) for inputs in INPUTS]


@pytest.mark.parametrize("case", ORDINARY)
def test_a_call_agrees_with_python(case):
    assert outcomes(case)[0] == "same"


@pytest.mark.parametrize("case", DRAWS)
def test_draws_are_those_of_numpy(case):
    assert outcomes(case, rtol=1e-12)[0] == "same"


@pytest.mark.parametrize("case", EIGENVALUES)
def test_real_eigenvalues(case):
    if np.linalg.eigvals(np.eye(2)).dtype.kind == "f":
        assert outcomes(case)[0] == "same"
    else:
        with pytest.raises(CannotCompile, match="use eigh"):
            outcomes(case)


@pytest.mark.parametrize("case", MISTAKES)
def test_what_python_refuses_gives_no_number(case):
    assert outcome(class_for(case, INPUTS[0]), INPUTS[0]) == "raises"


@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_a_ufunc_agrees_on_each_type_that_it_takes(ufunc):
    calls = []
    pairs = ["a b p", "x f y", "i j i", "m m m", "a i p", "w w w"]
    pairs = pairs if UFUNCS[ufunc] == "np" else ["p p p", "x f y"]
    for names in (pair.split()[: ufunc.nin] for pair in pairs):
        try:
            given = [np.asarray(INPUTS[0][name]).dtype for name in names]
            dtypes = ufunc.resolve_dtypes((*given, None))
        except TypeError:
            continue
        if all(dtype.itemsize == 8 or dtype.kind != "f" for dtype in dtypes):
            calls.append(f"{UFUNCS[ufunc]}.{ufunc.__name__}({', '.join(names)})")
    assert outcomes(", ".join(dict.fromkeys(calls)))[0] == "same"


def test_every_call_that_compiles_has_a_case():
    for name in ("linalg", "stats", "optimize", "spatial.distance"):
        importlib.import_module(f"scipy.{name}")
    load_library()
    text = " ".join([*ORDINARY, *EIGENVALUES, *DRAWS])
    written = set(re.findall(r"\w+", text)) | {ufunc.__name__ for ufunc in UFUNCS}
    named = {
        call.__name__
        for call in registry.CALLS
        if not call.__name__.startswith("__")
        and getattr(call, "__module__", "") not in (operator.add.__module__, "olsim.core.boundary")
    }
    assert named <= written
