"""A quick stand-in for `bounds.kl_inverse`, with which a method searches its grid."""

import numpy as np


def rough_kl_inverse(risks: np.ndarray, budgets: np.ndarray) -> np.ndarray:
    """Many inverses at once, to choose among candidates. It is never reported."""
    from scipy.special import rel_entr

    low, high = np.broadcast_arrays(risks + 0.0 * budgets, 1.0)
    for _ in range(24):
        middle = (low + high) / 2
        within = rel_entr(risks, middle) + rel_entr(1 - risks, 1 - middle) <= budgets
        low, high = np.where(within, middle, low), np.where(within, high, middle)
    return high
