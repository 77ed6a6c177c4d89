"""For the classes that have a hypothesis for each subset."""

import olsim


def subsets(kind: str, key: str, size: int) -> int:
    """2^size, unless even that number would be too long to write out."""
    if size > 64:
        raise olsim.InputError(
            f"The class '{kind}' has 2^{size} hypotheses, far more than memory holds. "
            f"Use fewer {key}.",
            key=key,
        )
    return 2**size
