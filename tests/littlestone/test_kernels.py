"""The kernels answer alike as Python and compiled, and a small class never waits for numba."""

import math
import subprocess
import sys

import numpy as np
import pytest

import olsim
from olsim.littlestone import jit


@pytest.mark.parametrize("shape", [(3, 2), (40, 9), (70, 12), (200, 10)])
def test_python_and_numba_find_the_same_witnesses(shape, monkeypatch):
    table = np.random.default_rng(shape).random(shape) < 0.3
    found = []
    for seconds in (math.inf, 0.0):
        monkeypatch.setattr(jit, "PYTHON_SECONDS", seconds)
        monkeypatch.setattr(jit.Kernel, "python_seconds", 0.0)
        found.append(repr(vars(olsim.dimension(table))))
        assert (jit.Kernel.python_seconds > 0) == (seconds > 0)
    assert found[0] == found[1]


@pytest.mark.parametrize(("points", "imported"), [(16, False), (2000, True)])
def test_only_a_large_class_imports_numba(points, imported):
    code = f"olsim.dimension(numpy.tri({points})); print('numba' in sys.modules)"
    call = [sys.executable, "-c", f"import olsim, numpy, sys; {code}"]
    assert subprocess.check_output(call, text=True).strip() == str(imported)
