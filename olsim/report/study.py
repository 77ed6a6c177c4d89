"""A run's matches, grouped as a reader compares them."""

import functools
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from olsim.report import text
from olsim.report.model import Estimate, Style, nth_style
from olsim.report.recordings import Recordings
from olsim.storage.run import RunData, batch_of

Record = dict[str, Any]
_OWN_TERMS = ("wealth", "error_rate", "pinball", "rmse")


def estimate(values: Sequence[float]) -> Estimate | None:
    if not values:
        return None
    count = len(values)
    if min(values) == max(values):
        return Estimate(values[0], 0.0 if count > 1 else None)
    mean = math.fsum(value / count for value in values)
    deviation = math.hypot(*(value - mean for value in values))
    return Estimate(mean, deviation / math.sqrt(count * (count - 1)))


@dataclass(eq=False)
class Contest:
    """One learner against one adversary at one point of the sweep, with all its repeats."""

    info: dict[str, Any]
    done: list[Record] = field(default_factory=list)
    failed: list[Record] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.learner: str = self.info["learner"]["name"]
        self.adversary: str = self.info["adversary"]["name"]
        self.sweep: dict[str, Any] = self.info["sweep"]
        self.game: dict[str, Any] = self.info["game"]

    @property
    def shortfall(self) -> str:
        """What keeps it from being complete, or nothing."""
        missing = self.info["repeats"] - len(self.done) - len(self.failed)
        counts = {"failed": len(self.failed), "not played": missing}
        return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count > 0)

    @property
    def title(self) -> str:
        where = f" ({text.settings(self.sweep)})" if self.sweep else ""
        return f"{self.learner} against {self.adversary}{where}"

    @property
    def example(self) -> str:
        """The start of a caption for a chart of the first finished repeat alone."""
        return f"This is repeat {self.done[0]['repeat']}. " * (self.info["repeats"] > 1)

    @property
    def measure(self) -> str:
        """What an investor, an engineer or a forecaster would ask for first, or nothing."""
        names = ("mae",) if self.game.get("loss") == "absolute" else _OWN_TERMS
        return next((name for name in names if self.values(name)), "")

    def values(self, name: str) -> dict[int, float]:
        """A field or a measure of each finished repeat that has it."""
        found = ((r["repeat"], r.get(name, r["measures"].get(name))) for r in self.done)
        return {repeat: value for repeat, value in found if value is not None}

    def estimate(self, name: str) -> Estimate | None:
        return estimate(list(self.values(name).values()))

    def same_draws(self, other: "Contest") -> bool:
        """Of two contests of one panel: whether repeat by repeat they met the same sequence."""
        fixed = self.info["adversary"].get("behaviour") in ("iid", "oblivious")
        return fixed and self.info["seed"] == other.info["seed"]

    def minus(self, other: "Contest", name: str) -> Estimate | None:
        """The difference of the means: paired if the draws are the same, else independent."""
        if self.same_draws(other):
            mine, theirs = self.values(name), other.values(name)
            return estimate([mine[repeat] - theirs[repeat] for repeat in mine if repeat in theirs])
        first, second = self.estimate(name), other.estimate(name)
        if first is None or second is None:
            return None
        if first.error is None or second.error is None:
            return Estimate(first.mean - second.mean)
        return Estimate(first.mean - second.mean, math.hypot(first.error, second.error))


@dataclass(eq=False)
class Panel:
    """The contests that differ only in their learner, and so can be ranked."""

    contests: list[Contest]
    title: str

    def ranking(self, name: str) -> list[tuple[Contest, Estimate]]:
        scored = [(c, score) for c in self.contests if (score := c.estimate(name)) is not None]
        return sorted(scored, key=lambda pair: pair[1].mean)

    def shares_a_comparator(self) -> bool:
        """Not so where each learner's own answers stand in for the experts who sleep."""
        scores = [c.values("comparator_loss") for c in self.contests if c.values("skipped_rows")]
        return all(score == scores[0] for score in scores)

    def leaders(self, name: str) -> list[Contest]:
        ranking = self.ranking(name)
        return [
            contest
            for contest, score in ranking
            if math.isclose(score.mean, ranking[0][1].mean, rel_tol=1e-9, abs_tol=1e-12)
        ]


class Study:
    """Everything in a report is drawn from one of these."""

    def __init__(self, results: RunData) -> None:
        batch = batch_of(results)
        self.results, self.info, self.records = results, results.info, batch.records
        by_number = {pairing["pairing"]: Contest(pairing) for pairing in self.info["pairings"]}
        for record in self.records:
            contest = by_number[record["pairing"]]
            (contest.done if record["status"] == "done" else contest.failed).append(record)
        self.contests = list(by_number.values())
        self.played = [contest for contest in self.contests if contest.done]
        learners = dict.fromkeys(contest.learner for contest in self.contests)
        self.styles: dict[str, Style] = {name: nth_style(i) for i, name in enumerate(learners)}
        self.curves, self.bounds, self.decisions = (
            Recordings(batch.series[name]) for name in ("curves", "bounds", "decisions")
        )

    @functools.cached_property
    def panels(self) -> list[Panel]:
        groups = defaultdict(list)
        for contest in self.contests:
            groups[contest.adversary, json.dumps(contest.sweep), contest.info.get("arena")].append(
                contest
            )
        split = len({key[:2] for key in groups}) < len(groups)
        panels = []
        for contests in groups.values():
            first = contests[0]
            where = [text.settings(first.sweep), first.info["run"] if split else ""]
            suffix = f" ({', '.join(filter(None, where))})" if any(where) else ""
            panels.append(Panel(contests, first.adversary + suffix))
        return panels

    @functools.cached_property
    def swept(self) -> list[str]:
        return list(dict.fromkeys(key for contest in self.contests for key in contest.sweep))

    @functools.cached_property
    def quantity(self) -> str:
        """What learners are ranked by: mistakes where the theory counts those, else regret."""
        records = [record for contest in self.played for record in contest.done]
        claimed = {
            claim["quantity"]
            for contest in self.played
            for claim in contest.done[0]["guarantees"]
            if claim["value"] is not None
        }
        has_regret = all(record["regret"] is not None for record in records)
        if records and all(record["mistakes"] is not None for record in records):
            realisable = all(record["comparator_loss"] == 0 for record in records)
            if not has_regret or realisable or (claimed and "regret" not in claimed):
                return "mistakes"
        shared = all(panel.shares_a_comparator() for panel in self.panels)
        return "regret" if has_regret and shared else "loss"

    @functools.cached_property
    def _randomised(self) -> bool:
        return any(
            record["loss"] != record["mistakes"]
            for contest in self.played
            if contest.game["kind"] == "classification"
            for record in contest.done
        )

    def name_of(self, column: str) -> str:
        """A learner that tosses coins has an expected loss and sampled mistakes."""
        if column == "mistakes" and self._randomised:
            return "sampled mistakes"
        if column == "loss" and (self._randomised or self._games == {"experts"}):
            return "expected loss"
        return text.name_of(column)

    @functools.cached_property
    def _games(self) -> set[str]:
        return {contest.game["kind"] for contest in self.contests}
