"""Wrappers that record a learner's iterates while its match is played again. They are compiled."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from olsim.core.boundary import number, vector
from olsim.core.validation import check_index

Answer = int | float | np.ndarray


class Predicting(Protocol):
    """A learner of any game that has these methods, with that game's arguments."""

    predict: Callable[..., Answer]
    update: Callable[..., bool | None]
    pause: Callable[[int], None]


class Interpreter(Protocol):
    def prediction(self, answer: Answer) -> Answer: ...


class Recorder:
    """Keeps the last `length` rounds' iterates, scores and targets in a ring.

    A `blind` recorder takes each iterate before the learner is shown the round's features, so the
    iterate cannot depend on them. Unless it `sees_examples` in the learner's feedback, it records
    only the iterates.
    """

    sees_examples = True

    def __init__(
        self, problem: Interpreter, learner: Predicting, length: int, width: int, blind: bool
    ) -> None:
        self.problem, self.learner, self.blind, self.place = problem, learner, blind, 0
        self.iterates = np.zeros((length, width))
        self.scores, self.targets = np.zeros(length), np.zeros(length)
        self.blank = np.zeros(width)
        self.blank.flags.writeable = False

    def close_round(self, score: float, y: float) -> None:
        self.scores[self.place] = score
        self.targets[self.place] = y
        self.place = (self.place + 1) % len(self.scores)

    def pause(self, t: int) -> None:
        self.learner.pause(t)

    def next_iterate(self) -> np.ndarray | None:
        """What the learner would play before it is shown another example, if that is defined."""
        return None

    def score(self, learner: Predicting, x: np.ndarray) -> float:
        """What a copy of the learner answers for a row. Plain Python."""
        raise NotImplementedError


class ChoiceRecorder(Recorder):
    """An iterate is weights on the hypotheses, all on one if the learner names one."""

    sees_examples = False

    def predict(self) -> Answer:
        answer = self.learner.predict()
        self.record(self.problem.prediction(answer))
        self.close_round(0.0, 0.0)
        return answer

    def record(self, choice: Answer) -> None:
        iterate = self.iterates[self.place]
        if isinstance(choice, np.ndarray):
            weights = vector(choice, "predict")
            iterate[:] = weights / weights.sum()
        else:
            iterate[:] = 0.0
            iterate[check_index(choice, len(iterate), "predict")] = 1.0

    def update(self, *feedback: object) -> bool | None:
        return self.learner.update(*feedback)

    def next_iterate(self) -> np.ndarray | None:
        self.record(self.problem.prediction(self.learner.predict()))
        weights = self.iterates[self.place]
        return weights if weights.min() >= 0 else None


class PredictionRecorder(Recorder):
    """An iterate is the learner itself, so only its one prediction a round is kept."""

    sees_examples = False

    def predict(self, x: object) -> Answer:
        answer = self.learner.predict(x)
        self.iterates[self.place, 0] = number(self.problem.prediction(answer), "predict")
        self.close_round(0.0, 0.0)
        return answer

    def update(self, *feedback: object) -> bool | None:
        return self.learner.update(*feedback)

    def score(self, learner: Predicting, x: np.ndarray) -> float:
        return number(self.problem.prediction(learner.predict(x)), "predict")
