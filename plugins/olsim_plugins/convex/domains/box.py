import numpy as np

import olsim


class Box(olsim.Domain):
    """The points with every coordinate between `low` and `high`.

    Each is one number for all the coordinates, or a list with a number for each.
    """

    kind = "box"
    low: float | list[float] = -1.0
    high: float | list[float] = 1.0

    def start(self, game: "olsim.ConvexGame") -> None:
        self.lows = _per_coordinate("low", self.low, game.dimension)
        self.highs = _per_coordinate("high", self.high, game.dimension)
        if (self.lows > self.highs).any():
            i = int(np.argmax(self.lows > self.highs))
            raise olsim.InputError(
                f"The box is empty: in coordinate {i + 1}, 'low' is {self.lows[i]:g} and 'high' "
                f"is {self.highs[i]:g}. Make 'low' at most 'high'.",
                key="low",
            )
        corner = np.maximum(np.abs(self.lows), np.abs(self.highs))
        self.radius = float(np.linalg.norm(corner))
        self.diameter = float(np.linalg.norm(self.highs - self.lows))
        self.tolerance = 1e-9 * float(corner.max(initial=0.0))

    def project(self, w: np.ndarray) -> None:
        w[:] = np.minimum(np.maximum(w, self.lows), self.highs)

    def contains(self, w: np.ndarray) -> bool:
        # A sum carries a NaN through, where a compiled maximum might drop it.
        outside = np.abs(w - np.minimum(np.maximum(w, self.lows), self.highs)).sum()
        return outside <= self.tolerance

    def minimise_linear(self, g: np.ndarray) -> np.ndarray:
        least_norm = np.clip(0.0, self.lows, self.highs)
        return np.where(g > 0.0, self.lows, np.where(g < 0.0, self.highs, least_norm))

    def constraints(self) -> dict[str, np.ndarray]:
        return {"low": self.lows, "high": self.highs}


def _per_coordinate(name: str, bound: float | list[float], dimension: int) -> np.ndarray:
    if isinstance(bound, list) and len(bound) != dimension:
        raise olsim.InputError(
            f"'{name}' is a list of {len(bound)}, but the dimension is {dimension}. "
            "Give one number, or one for each coordinate.",
            key=name,
        )
    return np.full(dimension, bound, dtype=float)
