"""Regret, mistakes and the other running totals by round, against their bounds."""

import dataclasses
import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from olsim.report import text
from olsim.report.claims import is_about
from olsim.report.model import Axis, Chart, Dash, Series
from olsim.report.standings import with_article
from olsim.report.study import Contest, Panel, Study
from olsim.storage.batch import SIDES

MOST_CHARTS = 24
# All the curves of a report share this many points, which keeps the page under 10 MB.
_ALL_POINTS, _MOST_POINTS, _FEWEST_POINTS = 50_000, 2000, 12
_MOST_NAMED_BOUNDS, _MOST_DRAWN_BOUNDS = 6, 12
# A bound this many times the highest curve would flatten the curves.
_DWARFS = 30
_WORST_FIT = 0.2
_UPPER_DASHES: tuple[Dash, ...] = ("dash", "dashdot", "longdash")
_COUNTS = ("mistakes", "updates")
_MEANINGS = {
    "pseudo_regret": "Pseudo-regret charges each expert its mean loss, not the loss drawn, and "
    "compares with the expert whose mean is least.",
    "updates": "An update is a round in which the learner changed its state.",
    "wealth": "Wealth is exp(-loss), from a stake of 1.",
}


def quantities(study: Study) -> list[str]:
    """The curves worth drawing, the ranked one first."""
    claimed = [
        claim["quantity"]
        for contest in study.played
        for side in SIDES
        for claim in contest.done[0][side]
        if claim["value"] is not None
    ]
    usual = ("match", "round", "loss", "comparator_loss", "updates", "regret")
    extra = [n for n in study.curves.names if n not in usual and study.curves.is_numeric(n)]
    invests = any(contest.game.get("loss") == "log-wealth" for contest in study.played)
    regret = ["regret"] * any(c.done[0]["comparator_loss"] for c in study.played)
    return list(dict.fromkeys([study.quantity, *["wealth"] * invests, *claimed, *regret, *extra]))


def chart_panels(study: Study) -> list[Panel]:
    """Compared runs share a chart whenever they share an adversary's name and a kind of game."""
    if "runs" not in study.info:
        return [panel for panel in study.panels if any(c.done for c in panel.contests)]
    groups = defaultdict(list)
    for contest in study.played:
        where = f" ({text.settings(contest.sweep)})" if contest.sweep else ""
        groups[contest.adversary + where, contest.game["kind"]].append(contest)
    return [Panel(contests, title) for (title, _), contests in groups.items()]


def curve_galleries(study: Study) -> list[list[Chart]]:
    panels, columns = text.spread(chart_panels(study), MOST_CHARTS), quantities(study)
    lines = len(columns) * sum(len(panel.contests) for panel in panels)
    most = min(max(_ALL_POINTS // max(lines, 1), _FEWEST_POINTS), _MOST_POINTS)
    return [
        [chart for panel in panels if (chart := curve_chart(study, panel, column, most))]
        for column in columns
    ]


def curve_chart(study: Study, panel: Panel, column: str, most: int = _MOST_POINTS) -> Chart | None:
    drawn = [
        (contest, curve)
        for contest in panel.contests
        if contest.done and (curve := _curve(study, contest, column, most))
    ]
    if not drawn:
        return None
    contests, curves = [contest for contest, _ in drawn], [curve for _, curve in drawn]
    bounds, remarks = _bounds(study, contests, column, most)
    bounds, hidden = on_scale(curves, bounds)
    remarks += hidden
    if column == "wealth":
        bounds = list(_comparator_wealth(study, contests, most))
    if any(curve.note.startswith("~") for curve in curves):
        remarks.append("The exponent of t is fitted to the last nine tenths of the rounds.")
    name = text.capital(study.name_of(column))
    caption = [_meaning(study, contests, column), _mean_meaning(contests, column), *remarks]
    final = any(r["curve_comparator"] == "final" for contest in contests for r in contest.done)
    label = name + " (final comparator)" * (final and column == "regret")
    banded = {len(contest.done) >= 10 for contest, curve in drawn if curve.low is not None}
    bands = ["middle 80% of repeats" if many else "range of repeats" for many in sorted(banded)]
    return Chart(
        column.replace("_", "-"),
        f"{name} against {panel.title}",
        Axis("Round", whole=True),
        Axis(label, log=column == "wealth", from_zero=column != "wealth", whole=column in _COUNTS),
        [*curves, *bounds],
        " ".join(filter(None, caption)),
        scalable=column != "wealth" and any((curve.y > 0).sum() > 1 for curve in curves),
        band=" (under 10), or ".join(bands),
    )


def on_scale(curves: list[Series], bounds: list[Series]) -> tuple[list[Series], list[str]]:
    """Hides the bounds that would flatten or bury the curves, and says so."""
    if len(bounds) > _MOST_DRAWN_BOUNDS:
        bounds = [dataclasses.replace(bound, hidden=True) for bound in bounds]
        return bounds, [f"The {len(bounds):,} bounds are hidden on linear axes."]
    reach = _DWARFS * max(float(np.abs(np.nan_to_num(curve.y)).max()) for curve in curves)
    near = {bound.name for bound in bounds if not 0 < reach < np.abs(np.nan_to_num(bound.y)).max()}
    far = sorted({bound.name for bound in bounds} - near)
    bounds = [dataclasses.replace(bound, hidden=bound.name in far) for bound in bounds]
    return bounds, ["Bounds far above the curves are hidden on linear axes."] * bool(far)


def thinned(rounds: np.ndarray, most: int) -> np.ndarray:
    """The places of at most so many of the rounds, spaced for linear and for log axes."""
    if len(rounds) <= most:
        return np.arange(len(rounds))
    ends = rounds[0], rounds[-1], most // 2
    wanted = np.concatenate([np.geomspace(*ends), np.linspace(*ends)]).round()
    return np.unique(rounds.searchsorted(wanted).clip(max=len(rounds) - 1))


def _numbers(contest: Contest) -> list[int]:
    return [record["match"] for record in contest.done]


def _mean(values: np.ndarray) -> np.ndarray:
    return values[0] if (values == values[0]).all() else values.mean(axis=0)


def _curve(study: Study, contest: Contest, column: str, most: int) -> Series | None:
    found = study.curves.stacked(_numbers(contest), "loss" if column == "wealth" else column)
    if found is None:
        return None
    exponent = None if column == "wealth" else growth_exponent(found[0], _mean(found[1]))
    kept = thinned(found[0], most)
    rounds, values = found[0][kept], found[1][:, kept]
    lines = [_mean(values)]
    if (values != values[0]).any():
        lines += list(np.quantile(values, [0.1, 0.9] if len(values) >= 10 else [0, 1], axis=0))
    if column == "wealth":
        lines = [_wealth(line) for line in (lines[0], *lines[:0:-1])]
    notes = ["" if exponent is None else f"~ t^{round(exponent, 2) + 0.0:.2f}", contest.shortfall]
    return Series(
        contest.learner,
        rounds,
        lines[0],
        *study.styles[contest.learner],
        low=lines[1] if len(lines) > 1 else None,
        high=lines[2] if len(lines) > 1 else None,
        note=", ".join(filter(None, notes)),
    )


def _wealth(loss: np.ndarray) -> np.ndarray:
    """Beyond the range of a float there is nothing to draw."""
    return np.exp(-np.where(np.abs(loss) < 700, loss, np.nan))


def growth_exponent(rounds: np.ndarray, values: np.ndarray) -> float | None:
    """The slope on log-log axes from a tenth of the horizon on, if the curve is near a line."""
    late = rounds >= rounds[-1] / 10
    if rounds[-1] < 30 or late.sum() < 5 or not (values[late] > 1e-9).all():
        return None
    x, y = np.log(rounds[late]), np.log(values[late])
    # Each point stands for its stretch of the log axis, however the rounds were recorded.
    weights = np.gradient(x)
    x, y = x - np.average(x, weights=weights), y - np.average(y, weights=weights)
    slope = float((weights * x) @ y / ((weights * x) @ x))
    misfit = math.sqrt(np.average((y - slope * x) ** 2, weights=weights))
    return slope if misfit <= _WORST_FIT else None


def _comparator_wealth(study: Study, contests: list[Contest], most: int) -> Iterator[Series]:
    found = [study.curves.stacked(_numbers(contest), "comparator_loss") for contest in contests]
    first, record = found[0], contests[0].done[0]
    if first and all(other and np.array_equal(other[1], first[1]) for other in found):
        kept = thinned(first[0], most)
        when = "so far" if record["curve_comparator"] == "prefix" else "in hindsight"
        wealth = _wealth(_mean(first[1])[kept])
        yield Series(f"{record['comparator']} {when}", first[0][kept], wealth, dash="dot")


def stated(contest: Contest, column: str) -> Iterator[tuple[str, list[dict[str, Any]], bool]]:
    """The side and cases of each bound on this quantity that applies in every finished repeat.

    The flag says whether it is about this very curve, and not regret from some other point.
    """
    for side in SIDES:
        by_id = defaultdict(list)
        for record in contest.done:
            for claim in record[side]:
                if claim["quantity"] == column and claim["value"] is not None:
                    by_id[claim["id"]].append((claim, is_about(claim, record.get(column))))
        for cases in by_id.values():
            if len(cases) == len(contest.done):
                yield side, [claim for claim, _ in cases], all(same for _, same in cases)


def _bounds(
    study: Study, contests: list[Contest], column: str, most: int
) -> tuple[list[Series], list[str]]:
    found, remarks = [], {}
    for contest in contests:
        for side, cases, fits in stated(contest, column):
            name = cases[0]["id"]
            if not fits:
                remarks[f"The bound {name} has another comparator, and is not drawn."] = True
                continue
            curve = cases[0]["every_round"] and study.bounds.stacked(
                _numbers(contest), "bound", side=side, id=name
            )
            if not curve:
                last = max(record["rounds"] for record in contest.done)
                curve = np.array([last]), np.array([[case["bound"]] for case in cases])
            if (curve[1] != curve[1][0]).any():
                remarks["A bound that depends on the data is drawn as its mean."] = True
            kept = thinned(curve[0], most)
            x, y = curve[0][kept], _mean(curve[1])[kept]
            line = bound_series(
                side, cases, x, y, lone=len(x) == 1, when=" at the end" * (len(x) == 1)
            )
            found.append((contest.learner, dataclasses.replace(line, note=text.number(y[-1]))))
    return merged_bounds(study, found, len(contests)), list(remarks)


def bound_series(
    side: str,
    cases: list[dict[str, Any]],
    x: np.ndarray,
    y: np.ndarray,
    *,
    lone: bool,
    when: str = "",
) -> Series:
    upper, claim = side == "guarantees", cases[0]
    kind = ("upper" if upper else "lower") + " bound" + " on the mean" * claim["in_expectation"]
    kind = "vacuous " * all(case.get("vacuous") for case in cases) + kind
    return Series(
        f"{kind}{when}: {claim['id']}",
        x,
        np.where(np.isfinite(y), y, np.nan),
        symbol=("triangle-down" if upper else "triangle-up") * lone,
        mark="points" if lone else "curve",
        dash="dash" if upper else "dot",
        thin=True,
        hollow=True,
        size=11,
    )


def merged_bounds(study: Study, found: list[tuple[str, Series]], learners: int) -> list[Series]:
    """A bound has its learner's colour. One that several share is drawn once, in ink."""
    groups = defaultdict(list)
    for learner, line in found:
        groups[line.name, line.x.tobytes(), line.y.tobytes()].append((learner, line))
    merged, used = [], Counter[tuple[str, str]]()
    for group in groups.values():
        owners, line = [learner for learner, _ in group], group[0][1]
        name, note, dash = line.name, line.note, line.dash
        if len(groups) > _MOST_NAMED_BOUNDS:
            name, note = name.partition(":")[0].replace("bound", "bounds"), ""
        elif len(owners) < learners and [name.partition(": ")[2]] != owners:
            name += f" ({text.listed(owners, 2)})"
        colour = study.styles[owners[0]].colour if len(owners) == 1 else "ink"
        if dash == "dot" and len(owners) == learners:
            colour = "ink"
        elif dash == "dash" and line.mark == "curve" and len(groups) <= _MOST_NAMED_BOUNDS:
            dash = _UPPER_DASHES[used[colour, dash] % len(_UPPER_DASHES)]
            used[colour, line.dash] += 1
        merged.append(dataclasses.replace(line, name=name, note=note, colour=colour, dash=dash))
    return merged


def _meaning(study: Study, contests: list[Contest], column: str) -> str:
    if column == "mistakes" and study.name_of(column) != column:
        return "Sampled mistakes count the predictions drawn; the expected loss is their mean."
    if column != "regret":
        return _MEANINGS.get(column, "")
    ways = defaultdict(list)
    for contest in contests:
        for record in contest.done:
            ways[record["comparator"], record["curve_comparator"]].append(contest.learner)
    sentences = []
    for (name, way), learners in ways.items():
        whose = f" of {text.listed(learners)}" if len(ways) > 1 else ""
        start = f"The regret{whose} at round t is the {study.name_of('loss')} so far, less that of"
        if name == "the named point":
            sentences.append(f"{start} {name}.")
        elif way == "prefix":
            sentences.append(f"{start} {with_article(name)} for the first t rounds.")
        else:
            sentences.append(
                f"{start} the final comparator: {with_article(name)} for the whole match, which "
                "need not be the best for the first t rounds."
            )
    return " ".join(sentences)


def _mean_meaning(contests: list[Contest], column: str) -> str:
    counts = sorted({len(contest.done) for contest in contests})
    mean = "geometric means" if column == "wealth" else "means"
    over = f"{counts[0]:,}" if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,}"
    return f"Lines are {mean} over {over} repeats." * (counts[-1] > 1)
