"""What a learner's iterates were, in bounded memory, from a replay that agrees with the run."""

import math
from collections.abc import Mapping

import numpy as np

from olsim.certify.matches.problem import Problem
from olsim.certify.matches.replay import Replay
from olsim.certify.passes.criteria import WIDER_RANGE, Criterion
from olsim.certify.passes.sample import Sample
from olsim.core.copies import plugins_within
from olsim.core.hooks.batch import LinearProblem, Rows, Shape
from olsim.core.parameters import parameters_of
from olsim.core.records import MatchRecord
from olsim.core.rules import Sums
from olsim.errors import InputError

MOST_STORED = 2**23  # numbers in a saved mixture
_MOST_QUESTIONS = 10**9  # asked of a learner of a class, at one a point in each round
_OPENING_ROUNDS, _CHECKPOINTS = 50, 16


def checkpoints(size: int) -> list[int]:
    """The rounds whose iterates `o2b-select` chooses among, counted from 0."""
    return sorted({size * k // _CHECKPOINTS for k in range(1, _CHECKPOINTS)})


class Trajectory:
    """Rounds count from 0 here: iterate t is fixed by the first t rows.

    If `blind`, an iterate is a vector that scores any row. Otherwise the learner's answer depends
    on the row that it is shown, and `iterates` and `sums` only hold the answers that it gave.
    `members` are the distinct iterates, and `starts` the rounds at which each took over.
    """

    def __init__(self, problem: Problem, sample: Sample, replay: Replay) -> None:
        self.problem, self.blind = problem, replay.blind
        self.table = replay.table
        self._criteria = {problem.criterion, problem.bounded or problem.criterion}
        self._losses = dict.fromkeys(self._criteria, 0.0)
        self._sum = np.zeros(replay.width)
        self.losses: dict[tuple[Criterion, int], float] = {}
        self.sums: dict[int, np.ndarray] = {0: self._sum}
        self.iterates: dict[int, np.ndarray] = {}
        self.complete = self.blind and not problem.criterion.affine
        self.members: list[np.ndarray] = []
        self.starts: list[np.ndarray] = []
        self._stored = 0
        self._loss_curve: list[np.ndarray] = []
        sizes = problem.sizes
        self._ends = sorted({*sizes, *(problem.options.prior_rows(n, "informed") for n in sizes)})
        self._wanted = {*sizes, *(t for n in sizes for t in checkpoints(n))}
        for first, rows, targets in sample.chunks(replay.length):
            replay.advance(first + len(targets))
            self._take(first, rows, targets, replay)
        if not replay.recorder.sees_examples:
            self._check_curve(replay.runner.loop.curves())
        self.compiled = replay.runner.mode != "python"
        self.totals = replay.runner.loop.running_totals()
        last = replay.recorder.iterates[(sample.size - 1) % replay.length].copy()
        final = replay.next_iterate()
        self.iterates[sample.size] = last if final is None else final
        self._last_round = sample.size + (final is not None)

    def round_of(self, t: int) -> int:
        """The round, from 1, that `iterates[t]` is for. Some learners stop at their horizon."""
        return min(t + 1, self._last_round)

    def hypothesis(self, iterate: np.ndarray) -> np.ndarray:
        """An iterate as the vector that scores a row."""
        return iterate if self.table is None else np.einsum("h,hp->p", iterate, self.table)

    def _take(self, first: int, rows: Rows, targets: np.ndarray, replay: Replay) -> None:
        count, recorder, own = len(targets), replay.recorder, self.problem.criterion
        iterates, scores = recorder.iterates[:count], recorder.scores[:count]
        if recorder.sees_examples:
            self._check_rows(rows, targets, iterates, scores, recorder.targets[:count])
        else:
            scores = _terms(rows, iterates).sum(axis=1) if self.blind else iterates[:, 0]
        losses = {criterion: self._paid(criterion, scores, targets) for criterion in self._criteria}
        if not recorder.sees_examples:
            places = replay.rules.context.recorded_rounds - first - 1
            places = places[(places >= 0) & (places < count)]
            self._loss_curve.append(self._losses[own] + losses[own].cumsum()[places])
        for end in (end for end in self._ends if first < end <= first + count):
            self.sums[end] = self._sum + iterates[: end - first].sum(axis=0)
            for criterion, paid in losses.items():
                self.losses[criterion, end] = self._losses[criterion] + paid[: end - first].sum()
        self._sum = self._sum + iterates.sum(axis=0)
        for criterion, paid in losses.items():
            self._losses[criterion] += paid.sum()
        for t in (t for t in self._wanted if first <= t < first + count):
            self.iterates[t] = iterates[t - first].copy()
        if self.complete:
            self._store(first, iterates)

    def _store(self, first: int, iterates: np.ndarray) -> None:
        is_new = not self.members or (iterates[0] != self.members[-1][-1]).any()
        changed = np.flatnonzero(np.append(is_new, (iterates[1:] != iterates[:-1]).any(axis=1)))
        self._stored += len(changed) * iterates.shape[1]
        if self._stored > MOST_STORED:
            self.complete, self.members, self.starts = False, [], []
        elif len(changed):
            self.members.append(iterates[changed])
            self.starts.append(first + changed)

    def _paid(self, criterion: Criterion, scores: np.ndarray, targets: np.ndarray) -> np.ndarray:
        paid = scores if self.table is not None else criterion.on_cpu(scores, targets)
        linear = isinstance(self.problem.batch, LinearProblem)
        clip = "Set 'clip' in [certify], and remove the limits."
        criterion.check(paid, clip if linear else WIDER_RANGE)
        return paid

    def _check_rows(
        self,
        rows: Rows,
        targets: np.ndarray,
        iterates: np.ndarray,
        scores: np.ndarray,
        met: np.ndarray,
    ) -> None:
        """The sample was drawn with no learner, so an adversary that reacts gives other rows."""
        if self.table is not None and hasattr(rows, "indices"):
            rows, targets = np.abs(self.table.T[rows.indices] - targets[:, None]), met
        terms = _terms(rows, iterates)
        apart = np.abs(terms.sum(axis=1) - scores) > 1e-9 * abs(terms).sum(axis=1) + 1e-300
        if apart.any() or not np.allclose(targets, met, rtol=1e-9, atol=1e-12):
            raise InputError(
                f"'{self.problem.spec.adversary.name}' gives other rows when it meets another "
                "learner, so they are not i.i.d. Let it ignore the learner, and draw only from "
                "self.rng."
            )

    def _check_curve(self, curves: Mapping[str, np.ndarray]) -> None:
        """The same check, on the running total, where the recorder cannot see the examples."""
        own, criterion = np.concatenate(self._loss_curve), self.problem.criterion
        slack = 1e-9 * self.problem.rounds * max(abs(criterion.low), abs(criterion.high))
        played = (curves[name] for name in ("loss", "mistakes") if name in curves)
        if not any(np.abs(own - curve).max() <= slack for curve in played):
            raise InputError(
                f"On the rows that batch() draws, the loss '{criterion.name}' is neither "
                "the match's loss nor its mistakes. Either draw() does not ask the adversary as a "
                f"round does, or '{self.problem.spec.adversary.name}' reacts to the learner, so "
                "that its rows are not i.i.d."
            )


def _terms(rows: Rows, iterates: np.ndarray) -> Rows:
    return rows.multiply(iterates).tocsr() if hasattr(rows, "multiply") else rows * iterates


def trajectory_of(
    problem: Problem, sample: Sample, record: MatchRecord, compiled: bool
) -> Trajectory:
    """The learner is told nothing that was read off the rows, and must still repeat its run."""
    spec, ways = problem.untuned, [True, False]
    too_many = problem.finite and problem.rounds * problem.width > _MOST_QUESTIONS
    if problem.weighs_hypotheses:
        ways = [True]
    elif too_many or problem.shape is Shape.PREDICTION:
        ways = [False]
    # Compiled and Python rounds can part at a tie, and then only the run's own mode will do.
    ran_compiled, refusal = record["mode"] != "python", None
    for mode in dict.fromkeys([compiled and ran_compiled, ran_compiled]):
        for blind in ways:
            try:
                replay = Replay(problem, spec, record["repeat"], blind=blind, compiled=mode)
                trajectory, refusal = Trajectory(problem, sample, replay), None
            except MemoryError:
                raise
            except Exception as error:  # It may be the blindness that the learner cannot bear.
                refusal = error
            else:
                if agree(trajectory.totals, record["loss"], record["mistakes"]):
                    return trajectory
    if isinstance(refusal, InputError):
        raise refusal
    if spec.game != problem.spec.game:
        raise _tuned(problem)
    cause = f" ({type(refusal).__name__}: {refusal})" if refusal else ""
    raise InputError(
        f"'{spec.learner.name}' does not repeat its match when it is played again{cause}. "
        "Let both players draw only from self.rng, and keep their state in their own attributes."
    )


def agree(totals: Sums, loss: float | None, mistakes: int | None) -> bool:
    """Whether a replay ended as the match did."""
    again = totals["loss"]
    if again is None or loss is None:
        return False
    return math.isclose(again, loss, rel_tol=1e-9, abs_tol=1e-9) and totals["mistakes"] == mistakes


def refuse_tuning(problem: Problem) -> None:
    """Refuses early a learner whose first moves depend on limits that were read off the file."""
    if problem.untuned is problem.spec:
        return
    openings: list[np.ndarray | None] = []
    for spec in (problem.spec, problem.untuned):
        try:
            replay = Replay(problem, spec, 1, blind=False, compiled=False)
            rounds = min(_OPENING_ROUNDS, replay.length)
            replay.advance(rounds)
            openings.append(replay.recorder.iterates[:rounds])
        except Exception:
            openings.append(None)
    real, untuned = openings
    if real is not None and (untuned is None or not np.allclose(real, untuned, 1e-7, 0)):
        raise _tuned(problem)


def _tuned(problem: Problem) -> InputError:
    spec = problem.spec
    unset = [
        f"'{name}'"
        for part in plugins_within(spec.learner.plugin)
        for name in parameters_of(type(part))
        if getattr(part, name, None) is None
    ]
    hint = f" It leaves {', '.join(unset)} to be tuned." if unset else ""
    return InputError(
        f"'{spec.learner.name}' is tuned on the rows to come: its moves depend on the largest "
        f"row or target in the file that '{spec.adversary.name}' plays, which voids a "
        f"certificate. Set its rate or radius without looking at the rows.{hint}",
        key=spec.learner.key,
    )
