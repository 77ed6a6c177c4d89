"""A third party's game with every hook of `olsim check` and `olsim new`, in public names only."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

import olsim

NEW_DRIVER = """from $game_module import Driver


class $Class(Driver):
    kind = "$kind"

    def start(self, game):
        self.roads, self.road = game.roads, 0

    def predict(self):
        return self.road

    def update(self, road, delay):
        if delay > 0.5:
            self.road = (road + 1) % self.roads
"""
NEW_TRAFFIC = """import numpy as np
from $game_module import Traffic


class $Class(Traffic):
    kind = "$kind"

    def start(self, game):
        self.roads = game.roads

    def respond(self, t, trips):
        return np.where(trips == trips.max(), 1.0, 0.0)
"""


class Driver(olsim.Learner):
    """Base class of drivers, who learn the delay of their own road alone."""

    plays = "roads"

    def predict(self) -> int: ...
    def update(self, road: int, delay: float) -> None: ...


class Traffic(olsim.Adversary):
    """Base class of traffic, which knows the earlier trips on each road."""

    plays = "roads"

    def respond(self, t: int, trips: np.ndarray) -> np.ndarray: ...


class Roads(olsim.Rules):
    """Pick a road, and pay its delay."""

    kind = "roads"
    roles: ClassVar = {"learner": Driver, "adversary": Traffic}
    roads: Annotated[int, Field(gt=0)] = 3

    def start(self, game):
        self.trips = np.zeros(game.roads)
        self.jams, self.fixed_roads = olsim.Total(), olsim.Total(game.roads)
        self.road = olsim.Trace()

    def decide(self, t, learner, adversary):
        return olsim.check_index(learner.predict(), self.roads, "predict")

    def reveal(self, t, learner, adversary, road):
        delays = self.delays(t, adversary)
        self.count(road, delays)
        learner.update(road, delays[road])
        return delays[road]

    def delays(self, t, adversary):
        given = adversary.respond(t, self.trips.copy())
        return olsim.check_losses(given, self.roads, 0.0, 1.0, "respond")

    def count(self, road, delays):
        self.trips[road] += 1
        self.jams.add(delays[road] > 0.5)
        self.fixed_roads.add(delays)
        self.road.record(road)

    def comparator(self):
        return self.fixed_roads.best("best road")

    def loss_range(self):
        return olsim.LossRange(0.0, 1.0)

    def moves(self, limits):
        return olsim.Moves(Logged, {f"road_{i + 1}": (0.0, 1.0) for i in range(self.roads)})

    @classmethod
    def check_cases(cls):
        return olsim.CheckCases(settings=[{"roads": 3}, {"roads": 7}], extremes=[{"roads": 1}])

    @classmethod
    def templates(cls):
        return olsim.Templates(learner=NEW_DRIVER, adversary=NEW_TRAFFIC, settings="roads = 4")


class Logged(olsim.ReplayAdversary, Traffic):
    """The delays of a file."""

    kind = "logged"
    check_with: ClassVar = {"file": [[0.0, 0.5, 1.0], [1.0, 0.25, 0.0]] * 10}

    def respond(self, t, trips):
        return self.move(t)


class Explorer(Driver):
    """Take the road with the least mean delay, but now and then a random one."""

    kind = "explorer"
    chance: float = 0.1

    def start(self, game):
        self.delays, self.trips = np.zeros(game.roads), np.ones(game.roads)

    def predict(self):
        if self.rng.random() < self.chance:
            return self.rng.integers(0, len(self.trips))
        return np.argmin(self.delays / self.trips)

    def update(self, road, delay):
        self.delays[road] += delay
        self.trips[road] += 1


class RushHour(Traffic):
    """Road i is jammed with a chance of i / (roads + 1)."""

    kind = "rush-hour"
    behaviour = "iid"

    def start(self, game):
        self.chances = np.arange(1, game.roads + 1) / (game.roads + 1)

    def respond(self, t, trips):
        return np.where(self.rng.random(len(trips)) < self.chances, 1.0, 0.0)
