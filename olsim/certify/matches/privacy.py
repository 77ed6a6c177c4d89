"""What is said of every private predictor."""

from olsim import bounds
from olsim.certify.matches.inputs import DRAWN_ONCE

ASSUMPTIONS = (
    DRAWN_ONCE,
    "Seeded floating-point noise simulates privacy and does not provide it. The empirical risk and "
    "the bound are not private.",
)


def details(epsilon: float) -> dict[str, float]:
    return {"epsilon": epsilon, "expected_gap": bounds.dp_expected_gap(epsilon)}
