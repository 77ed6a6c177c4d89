"""The logistic solver against SciPy, within the number of steps that `dp-output` counts on."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special

from olsim.certify.linear import logistic
from olsim.certify.passes.arrays import PlainArrays
from olsim.certify.passes.sample import Sample


@given(
    st.integers(0, 1000),
    st.sampled_from([0.25, 1.0, 8.0]),
    st.sampled_from([1e-3, 0.1, 10.0]),
    st.sampled_from([0.0, 0.3]),
)
def test_every_size_reaches_its_tolerance_in_the_proven_steps(seed, radius, lam, noise):
    rng, sizes = np.random.default_rng(seed), np.array([1, 7, 300])
    rows = rng.standard_normal((300, 4)) * [1, 0.3, 0.1, 0.01]
    rows *= radius / np.linalg.norm(rows, axis=1).max()
    labels = np.sign(rows.sum(axis=1)) * np.where(rng.random(300) < noise, -1, 1)
    problem = SimpleNamespace(feature_norm=radius, options=SimpleNamespace(lambda_=lam))
    case = SimpleNamespace(problem=problem, arrays=PlainArrays(), sample=Sample.of(rows, labels))
    with mock.patch.object(logistic, "MOST_STEPS", logistic.steps_needed(radius, lam, 300)):
        solutions = logistic.descend(case, sizes, np.zeros((3, 4)))
    for n, solution in zip(sizes, solutions, strict=True):

        def gradient(w, signed=rows[:n] * labels[:n, None]):
            return lam * w - special.expit(-signed @ w) @ signed / len(signed)

        exact = optimize.root(gradient, solution.point, tol=1e-13).x
        assert np.linalg.norm(gradient(exact)) < 1e-10
        assert np.linalg.norm(gradient(solution.point)) <= solution.gradient_norm
        assert solution.gradient_norm <= logistic.tolerance(radius, n)
        assert np.linalg.norm(solution.point - exact) <= (solution.gradient_norm + 1e-10) / lam
