"""The final score against what was swept: lines for one key, and a heat map for two."""

import dataclasses
import json
import math
from collections import defaultdict
from typing import Any

import numpy as np

from olsim.report import curves, text
from olsim.report.model import Axis, Chart, Heat, Series
from olsim.report.study import Contest, Study

_MOST_POINTS, _MOST_LABELLED_CELLS, _MOST_BOUNDED = 2000, 100, 5000
_ALL_POINTS = 30_000


class _Scale:
    """The values of one swept key: numbers in order, or else names as they were given."""

    def __init__(self, study: Study, key: str) -> None:
        self.key = key
        given = [contest.sweep[key] for contest in study.contests if key in contest.sweep]
        self.values = list({json.dumps(value): value for value in given}.values())
        self.numeric = all(type(v) in (int, float) and math.isfinite(v) for v in self.values)
        if self.numeric:
            self.values.sort()
        self._places = {json.dumps(value): i for i, value in enumerate(self.values)}

    def place(self, contest: Contest) -> int:
        return self._places[json.dumps(contest.sweep[self.key])]

    def position(self, contest: Contest) -> float:
        return float(contest.sweep[self.key] if self.numeric else self.place(contest))

    def named_axis(self) -> Axis:
        return Axis(self.key, ticks=[text.setting(value) for value in self.values])

    def axis(self) -> Axis:
        if not self.numeric:
            return self.named_axis()
        first, middle, last = self.values[0], float(np.median(self.values)), self.values[-1]
        log = first > 0 and last >= 10 * first and middle < (first + last) / 3
        return Axis(self.key, log=log, whole=all(type(value) is int for value in self.values))


def sweep_galleries(study: Study) -> list[list[Chart]]:
    scales = [scale for key in study.swept if len((scale := _Scale(study, key)).values) > 1]
    heat = []
    if len(scales) > 1:
        slices = _slices(study, scales[:2], by_learner=True)
        heat = [_heat_map(study, scales[0], scales[1], *item) for item in slices]
    # Of several keys, a seed says least as an axis.
    lines = [scale for scale in scales if scale.key != "seed" or len(scales) == 1][:2]
    galleries = [
        [_line_chart(study, scale, *item) for item in _slices(study, [scale])] for scale in lines
    ]
    return [heat, *galleries]


def _slices(
    study: Study, scales: list[_Scale], *, by_learner: bool = False
) -> list[tuple[str, list[Contest]]]:
    """The contests that differ only in these keys, with what they have in common."""
    keys = {scale.key for scale in scales}
    groups = defaultdict(list)
    for contest in study.played:
        if keys <= contest.sweep.keys():
            rest = text.settings({k: v for k, v in contest.sweep.items() if k not in keys})
            # When the players themselves are swept, their names change along the axis.
            who = f" of {contest.learner}" * (by_learner and "learner" not in keys)
            whom = f" against {contest.adversary}" * ("adversary" not in keys)
            groups[who + whom + f" ({rest})" * bool(rest)].append(contest)
    largest = max(map(len, groups.values()), default=1)
    most = min(max(_ALL_POINTS // largest, 1), curves.MOST_CHARTS)
    return text.spread(list(groups.items()), most)


def _line_chart(study: Study, scale: _Scale, where: str, contests: list[Contest]) -> Chart:
    by_learner = defaultdict(list)
    for contest in sorted(contests, key=scale.place):
        by_learner[contest.learner].append(contest)
    axis, series, bounds = scale.axis(), [], []
    for learner, own in by_learner.items():
        own = text.spread(own, _MOST_POINTS)
        scores = np.array([c.estimate(study.quantity) for c in own], dtype=float)
        x, y = np.array([scale.position(contest) for contest in own]), scores[:, 0]
        exponent = _exponent(x, y) if scale.key == "rounds" else None
        series.append(
            Series(
                learner,
                x,
                y,
                *study.styles[learner],
                mark="points" if not scale.numeric else "line" if len(x) <= 40 else "curve",
                error=np.nan_to_num(scores[:, 1]) if (scores[:, 1] > 0).any() else None,
                note="" if exponent is None else f"~ T^{exponent:.2f}",
            )
        )
        if len(study.records) <= _MOST_BOUNDED or len(own) <= 40:
            bounds += [(learner, line) for line in _bounds(study, own, x, scale.numeric)]
    name = study.name_of(study.quantity)
    lines, remarks = curves.on_scale(series, curves.merged_bounds(study, bounds, len(series)))
    if any(line.error is not None for line in series):
        remarks.insert(0, "Points are means over the repeats, with bars of one standard error.")
    if any(line.note for line in series):
        remarks.append("The exponent is fitted to all the horizons T.")
    return Chart(
        f"{study.quantity}-by-{scale.key}",
        f"Final {name}{where}, by {scale.key}",
        axis,
        Axis(f"Final {name}", from_zero=True, log=axis.log and any(s.note for s in series)),
        series + lines,
        " ".join(remarks + _shortfalls(contests)),
        scalable=scale.numeric and scale.values[0] > 0,
    )


def _exponent(x: np.ndarray, y: np.ndarray) -> float | None:
    if len(set(x)) < 3 or (y <= 1e-9).any():
        return None
    return round(float(np.polyfit(np.log(x), np.log(y), 1)[0]), 2) + 0.0


def _bounds(study: Study, contests: list[Contest], x: np.ndarray, joined: bool) -> list[Series]:
    found: dict[tuple[str, str], tuple[list[dict[str, Any]], np.ndarray]] = {}
    for place, contest in enumerate(contests):
        for side, cases, fits in curves.stated(contest, study.quantity):
            if fits:
                key = side, cases[0]["id"]
                seen, values = found.setdefault(key, ([], np.full(len(x), np.nan)))
                seen += cases
                values[place] = np.mean([case["bound"] for case in cases])
    lines = []
    for (side, _), (seen, y) in found.items():
        lone = not joined or not np.isfinite(y[1:] + y[:-1]).any()
        lines.append(curves.bound_series(side, seen, x, y, lone=lone))
    return lines


def _shortfalls(contests: list[Contest]) -> list[str]:
    short = sum(bool(contest.shortfall) for contest in contests)
    return [f"Repeats are missing at {text.counted(short, 'point')}."] * bool(short)


def _heat_map(
    study: Study, across: _Scale, up: _Scale, where: str, contests: list[Contest]
) -> Chart:
    values = np.full((len(up.values), len(across.values)), np.nan)
    for contest in contests:
        if score := contest.estimate(study.quantity):
            values[up.place(contest), across.place(contest)] = score.mean
    name = f"Final {study.name_of(study.quantity)}"
    heat = Heat(name, values)
    if values.size <= _MOST_LABELLED_CELLS and values.shape[1] <= 12:
        labels = [["" if math.isnan(v) else text.number(v, 3) for v in row] for row in values]
        heat = dataclasses.replace(heat, labels=labels)
    remarks = ["Each cell is a mean over the repeats."] * any(len(c.done) > 1 for c in contests)
    remarks += ["An empty cell has no finished match."] * bool(np.isnan(values).any())
    caption = " ".join(remarks + _shortfalls(contests))
    return Chart("heat-map", name + where, across.named_axis(), up.named_axis(), (), caption, heat)
