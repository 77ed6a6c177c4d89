"""What a default rate needs of the game."""

import math

import olsim


def known_range(kind: str, game: olsim.ExpertsGame) -> float:
    """The width of the losses, for a default rate."""
    if not math.isfinite(game.loss_range):
        raise olsim.InputError(
            f"'{kind}' needs 'eta' here, as the losses have no known range. "
            "'adahedge' and 'ml-poly' need neither."
        )
    return game.loss_range or 1.0
