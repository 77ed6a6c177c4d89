"""The stretches of a `piecewise` source."""

import olsim


def piece_length(pieces: int | None, rounds: int) -> float:
    """The rounds in each of `pieces` equal stretches, by default four."""
    pieces = pieces or min(4, rounds)
    if pieces > rounds:
        message = f"There are {pieces:,} pieces, but only {rounds:,} rounds. Play more rounds."
        raise olsim.InputError(message)
    return rounds / pieces
