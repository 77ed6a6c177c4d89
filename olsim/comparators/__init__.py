"""What is best in hindsight: a fixed point with a proven gap, a sequence of experts, a margin."""

from olsim.comparators.losses import row_losses
from olsim.comparators.margin import Separator, widest_margin
from olsim.comparators.optimum import Optimum, best_point
from olsim.comparators.prefixes import prefix_bounds, prefix_floors
from olsim.comparators.switching import best_switching, switching_prefixes

__all__ = [
    "Optimum",
    "Separator",
    "best_point",
    "best_switching",
    "prefix_bounds",
    "prefix_floors",
    "row_losses",
    "switching_prefixes",
    "widest_margin",
]
