"""Online-to-batch conversions: the mixture of the iterates, their average, and one of them."""

from collections.abc import Iterator

import numpy as np

from olsim import bounds
from olsim.bounds.online import ANYTIME_RATES
from olsim.certify import kernels
from olsim.certify.arrays import PlainArrays
from olsim.certify.case import Case, Finding, paying_for
from olsim.certify.criteria import Criterion
from olsim.certify.predictor import Predictor
from olsim.certify.trajectory import checkpoints
from olsim.errors import InputError

_MOST_ASKED = 2000  # rows put to the one checkpoint of a learner that must be asked row by row
_ONE_PASS = "Each iterate was fixed before its row was seen, in one pass."
_REDRAWN = "An iterate is drawn afresh for each prediction. One saved draw is not certified."


def hoeffding(case: Case, delta: float) -> Iterator[Finding]:
    for size in case.problem.sizes:
        bound = bounds.online_to_batch(
            _unit_loss(case, case.problem.criterion, size), size, delta, 1
        )
        yield _about_mixture(case, size, bound, {})


def anytime(case: Case, delta: float) -> Iterator[Finding]:
    for size in case.problem.sizes:
        average = _unit_loss(case, case.problem.criterion, size)
        bound = bounds.online_to_batch_anytime(average, size, delta)
        yield _about_mixture(case, size, bound, paying_for(len(ANYTIME_RATES), "rates", delta))


def averaged(case: Case, delta: float) -> Iterator[Finding]:
    """By Jensen's inequality, in the game's own convex loss."""
    criterion, trajectory, half = case.problem.bounded, case.trajectory, delta / 2
    assert criterion is not None
    if not trajectory.blind:
        raise InputError(
            f"the iterates of {case.learner} are not fixed vectors, so they have no average."
        )
    for size in case.problem.sizes:
        average = _unit_loss(case, criterion, size)
        bound = min(
            bounds.online_to_batch(average, size, half, 1),
            bounds.online_to_batch_anytime(average, size, half),
        )
        weights = trajectory.hypothesis(trajectory.sums[size] / size)
        yield Finding(
            predictor=case.linear(case.mean_iterate(size), weights),
            criterion=criterion,
            size=size,
            n=size,
            empirical=trajectory.losses[criterion, size] / size,
            bound=criterion.restored(bound),
            ledger={
                "Hoeffding's bound": half,
                f"the anytime bound, choosing among {len(ANYTIME_RATES)} rates": half,
            },
            assumptions=[_ONE_PASS, "The loss is convex in the hypothesis."],
        )


def selected(case: Case, delta: float) -> Iterator[Finding]:
    """The checkpoint with the best bound on the rows that came after it."""
    criterion, sizes = case.problem.criterion, case.problem.sizes
    scored = (_scored_as_vectors if case.trajectory.blind else _scored_by_asking)(case)
    for size, candidates in zip(sizes, scored, strict=True):
        count = len(candidates)
        bound, (t, n, loss) = min(
            (bounds.online_to_batch_select(criterion.unit(c[2]), c[1], delta, candidates=count), c)
            for c in candidates
        )
        yield Finding(
            predictor=_iterate(case, t),
            criterion=criterion,
            size=size,
            n=n,
            empirical=loss,
            bound=criterion.restored(bound),
            device=case.arrays.device if case.trajectory.blind else "cpu",
            ledger=paying_for(count, "checkpoints", delta),
            details={"round": t + 1},
            assumptions=["The iterate is scored only on rows that it had not seen."],
        )


def _scored_as_vectors(case: Case) -> Iterator[list[tuple[int, int, float]]]:
    trajectory, sizes = case.trajectory, case.problem.sizes
    windows = np.array([(t, size) for size in sizes for t in checkpoints(size)])
    points = [trajectory.hypothesis(trajectory.iterates[t]) for t in windows[:, 0]]
    measure = kernels.plain(case.problem.criterion)
    losses = kernels.mean_losses(case.arrays, case.sample, points, windows, measure)[:, 0]
    for size in sizes:
        mine = windows[:, 1] == size
        pairs = zip(windows[mine, 0].tolist(), losses[mine].tolist(), strict=True)
        yield [(t, size - t, loss) for t, loss in pairs]


def _scored_by_asking(case: Case) -> Iterator[list[tuple[int, int, float]]]:
    criterion, rng = case.problem.criterion, case.rng("select")
    for size in case.problem.sizes:
        t = max(size // 2, size - _MOST_ASKED)
        iterate, total = _iterate(case, t), 0.0
        for first, rows, targets in case.sample.chunks(_MOST_ASKED):
            part = slice(max(t - first, 0), max(size - first, 0))
            if len(targets[part]):
                scores = iterate.scores(rows[part], rng)
                total += criterion.values(PlainArrays(), scores, targets[part]).sum()
        yield [(t, size - t, total / (size - t))]


def _iterate(case: Case, t: int) -> Predictor:
    description, trajectory = case.iterate(t), case.trajectory
    if trajectory.blind:
        return case.linear(description, trajectory.hypothesis(trajectory.iterates[t]))
    return case.replayed(description, range(t, t + 1))


def _unit_loss(case: Case, criterion: Criterion, size: int) -> float:
    return float(criterion.unit(case.trajectory.losses[criterion, size] / size))


def _about_mixture(case: Case, size: int, bound: float, ledger: dict[str, float]) -> Finding:
    criterion = case.problem.criterion
    return Finding(
        predictor=case.kept(("mixture", size), lambda: _mixture(case, size)),
        criterion=criterion,
        size=size,
        n=size,
        empirical=case.trajectory.losses[criterion, size] / size,
        bound=criterion.restored(bound),
        ledger=ledger,
        assumptions=[_ONE_PASS, _REDRAWN],
    )


def _mixture(case: Case, size: int) -> Predictor:
    trajectory = case.trajectory
    description = f"the mixture of {case.first(size, 'iterates')} of {case.learner}"
    if trajectory.blind and case.problem.criterion.affine:
        return case.linear(description, trajectory.hypothesis(trajectory.sums[size] / size))
    if not trajectory.complete:
        return case.replayed(description, range(size))
    members = case.kept("members", lambda: np.concatenate(trajectory.members))
    starts = np.concatenate(trajectory.starts)
    starts = starts[starts < size]
    return case.linear(description, members[: len(starts)], np.diff(starts, append=size) / size)
