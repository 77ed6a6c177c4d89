"""Iterates that no vector can stand for, or too many to store: the match is played to get them."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from olsim.certify.predictor import Predictor
from olsim.certify.replay import Replay
from olsim.certify.trajectory import agree
from olsim.errors import InputError
from olsim.scenario import MatchSpec


@dataclass(frozen=True, eq=False, kw_only=True)
class Replayed(Predictor):
    """Draws t uniformly from `rounds`, and asks the learner as it stood after t rows.

    `recipe` says how to find the pairing again: the scenario, and the hashes of its inputs.
    It also has the match's `tallies`.
    """

    spec: MatchSpec
    recipe: dict[str, Any]
    repeat: int
    rounds: range
    blind: bool
    compiled: bool

    def scores(self, rows: Any, rng: np.random.Generator) -> np.ndarray:
        drawn = rng.integers(self.rounds.start, self.rounds.stop, rows.shape[0])
        scores = np.zeros(len(drawn))
        order = np.argsort(drawn, kind="stable")
        for place, ask in zip(order, self._iterates(drawn[order]), strict=True):
            scores[place] = ask(rows[place : place + 1])
        return scores

    def contents(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        rounds = [self.rounds.start, self.rounds.stop]
        how = {"repeat": self.repeat, "blind": self.blind, "compiled": self.compiled}
        return {"recipe": self.recipe, "rounds": rounds, "replay": how}, {}

    def check(self) -> None:
        """Refuses a match that goes otherwise now, as when an installed learner has changed."""
        replay = Replay(self.spec, self.repeat, blind=self.blind, compiled=self.compiled)
        replay.advance(self.spec.game.rounds)
        if not agree(replay.runner.loop.running_totals(), self.recipe["tallies"]):
            raise InputError(
                f"'{self.spec.learner.name}' no longer repeats the match that was certified, so "
                "this is another predictor. Install the versions in the run's run.json, or certify "
                "the scenario again."
            )

    def _iterates(self, rounds: np.ndarray) -> Iterator[Callable[[Any], float]]:
        replay = Replay(self.spec, self.repeat, blind=self.blind, compiled=self.compiled)
        game = self.spec.game
        shared = (game, getattr(game, "table", None))

        def ask(row: Any) -> float:
            # A copy answers, so that no question changes the learner or uses up its draws.
            _ = replay.runner.loop
            learner = copy.deepcopy(replay.recorder.learner, {id(part): part for part in shared})
            if self.shape == "classification":
                return float(learner.predict(int(row.indices[0])))
            x = np.array(row.toarray() if hasattr(row, "toarray") else row)[0]
            blank = self.blind or self.shape == "none"
            return float(learner.predict(replay.recorder.blank if blank else x) @ x)

        for t in rounds:
            replay.advance(int(t))
            yield ask
