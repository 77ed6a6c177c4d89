"""Iterates that no vector can stand for, or too many to store: the match is played to get them."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from olsim.certify.columns import Table
from olsim.certify.matches.predictors import MatchPredictor
from olsim.certify.matches.problem import Problem
from olsim.certify.matches.replay import Replay
from olsim.certify.matches.trajectory import agree
from olsim.certify.passes.sample import dense
from olsim.certify.predictor import Seed
from olsim.core.hooks.batch import Rows, SupervisedProblem
from olsim.core.records import Json
from olsim.errors import InputError


@dataclass(frozen=True, eq=False, kw_only=True)
class ReplayedPredictor(MatchPredictor):
    """Draws t uniformly from `rounds`, and asks the learner as it stood after t rows.

    `recipe` says how to find the match again: the scenario, the hashes of its inputs, and how the
    match ended.
    """

    problem: Problem
    recipe: Mapping[str, Json]
    repeat: int
    rounds: range
    blind: bool
    compiled: bool

    def predict(self, rows: Table, rng: Seed = None) -> np.ndarray:
        predictions, batch = super().predict(rows, rng), self.problem.batch
        return batch.labels(predictions) if isinstance(batch, SupervisedProblem) else predictions

    def scores(self, rows: Rows, rng: np.random.Generator) -> np.ndarray:
        drawn = rng.integers(self.rounds.start, self.rounds.stop, int(rows.shape[0]))
        scores, replay = np.zeros(len(drawn)), self._replay()
        shared = (replay.spec.game, self.problem.table)
        for place in np.argsort(drawn, kind="stable"):
            replay.advance(int(drawn[place]))
            _ = replay.runner.loop
            # A copy answers, so that no question changes the learner or uses up its draws.
            learner = copy.deepcopy(replay.recorder.learner, {id(part): part for part in shared})
            scores[place] = replay.recorder.score(learner, dense(rows[place : place + 1])[0].copy())
        return scores

    def contents(self) -> tuple[dict[str, Json], dict[str, np.ndarray]]:
        rounds = [self.rounds.start, self.rounds.stop]
        how = {"repeat": self.repeat, "blind": self.blind, "compiled": self.compiled}
        return {"recipe": self.recipe, "rounds": rounds, "replay": how}, {}

    def check(self, loss: float, mistakes: int | None) -> None:
        """Refuses a match that goes otherwise now, as when an installed learner has changed."""
        replay = self._replay()
        replay.advance(self.problem.rounds)
        if not agree(replay.runner.loop.running_totals(), loss, mistakes):
            raise InputError(
                f"'{replay.spec.learner.name}' no longer repeats the match that was certified, so "
                "this is another predictor. Install the versions in the run's run.json, or certify "
                "the scenario again."
            )

    def _replay(self) -> Replay:
        spec = self.problem.untuned
        return Replay(self.problem, spec, self.repeat, blind=self.blind, compiled=self.compiled)
