"""The classification game: a point, a probability of label 1, and then the label."""

import functools
from typing import Any, ClassVar

import numpy as np

from olsim.core.adversaries import Adversary, Supply
from olsim.core.boundary import index, number
from olsim.core.classes import HypothesisClass, InfiniteClass, checked_table
from olsim.core.games import ClassificationGame, InfiniteGame
from olsim.core.learners import Learner
from olsim.core.matches import ClassificationMatch
from olsim.core.plugin import kind_of
from olsim.errors import InputError
from olsim.games.classification_infinite import InfiniteReferee, check_rounds
from olsim.games.comparison import NO_COMPARATOR, Comparison
from olsim.games.fouls import InvalidMove, shown
from olsim.games.ranges import UNIT_RANGE
from olsim.games.reductions import ExpertsAsClassifier
from olsim.games.referee import Referee, Settlement, Sitting
from olsim.games.rules import Maker, Rules
from olsim.games.standings import Standings
from olsim.littlestone.sketches import dwindling, small_tree

_MOST_WIDE_LABELS = 4_000_000


class ClassificationRules(Rules):
    """The adversary shows a point, the learner states P(label 1), the adversary gives the label.

    The loss is |p - y|, and mistakes count a prediction drawn with probability p. The `comparator`
    is the best hypothesis of the `class`.
    """

    kind = "classification"
    also_takes: ClassVar[tuple[str, ...]] = ("experts",)

    class_: HypothesisClass
    comparator: str | dict[str, Any] = "best-fixed"

    def outline(self) -> ClassificationGame | InfiniteGame:
        self._comparison = Comparison.read(self.comparator, ("best-fixed", "best-expert", "none"))
        return self._game(0)

    @functools.cached_property
    def _table(self) -> np.ndarray:
        try:
            return checked_table(self.class_)
        except InputError as error:
            raise error.under("game", "class") from None

    @functools.cached_property
    def _signed_table(self) -> np.ndarray:
        """For plugins, in whose arithmetic narrow or unsigned numbers would wrap round."""
        small = self._table.size <= _MOST_WIDE_LABELS
        table = self._table.astype(np.int64) if small else self._table.view(np.int8)
        table.flags.writeable = False
        return table

    @functools.cached_property
    def _columns(self) -> np.ndarray:
        return np.ascontiguousarray(self._table.T)

    @functools.cached_property
    def _whole_class(self) -> Any:
        from olsim.littlestone.version_space import VersionSpace

        return VersionSpace(self._table, self.class_.work_limit)

    @functools.cached_property
    def _tree(self) -> list[int] | None:
        return small_tree(self._table, lambda: self._whole_class.copy())

    def _game(self, rounds: int) -> ClassificationGame | InfiniteGame:
        if isinstance(self.class_, InfiniteClass):
            check_rounds(rounds)
            return InfiniteGame(rounds=rounds, version_space=self.class_.version_space)
        return ClassificationGame(
            rounds=rounds, table=self._signed_table, _whole_class=lambda: self._whole_class
        )

    def game(
        self, rounds: int, supply: Supply, adversary: Adversary
    ) -> ClassificationGame | InfiniteGame:
        return self._game(rounds)

    def adapt(self, learner: Learner, make: Maker, *, gradient: bool = True) -> Learner:
        return ExpertsAsClassifier(learner=learner)

    def referee(self, sitting: Sitting) -> Referee:
        if isinstance(self.class_, InfiniteClass):
            return InfiniteReferee(sitting, self.class_, self._comparison)
        return ClassificationReferee(sitting, self._columns, self._comparison)

    def describe(self, game: ClassificationGame) -> dict[str, Any]:
        named = {"kind": self.kind, "class": kind_of(self.class_)}
        if not game.finite:
            return named | {"hypotheses": None, "points": None}
        tree = {"shattered_tree": self._tree} if self._tree else {}
        return {**named, "hypotheses": game.hypotheses, "points": game.points, **tree}


class ClassificationReferee(Referee):
    counts_mistakes = True

    def __init__(self, sitting: Sitting, columns: np.ndarray, comparison: Comparison) -> None:
        super().__init__(sitting, 1)
        self.comparison, self.columns = comparison, columns
        self.coins = sitting.coins()
        self.deterministic = True
        self.standings = Standings(sitting.game.hypotheses, len(self.marks))
        # Since the last mark: the labels 1, and at each point the labels 0 less the labels 1.
        self.ones = 0.0
        self.surplus = np.zeros(len(columns))
        self.noted_points = np.zeros(self.decision_rows, np.int64)
        self.noted_moves = np.zeros((3, self.decision_rows))

    def play_round(self, t: int, noted: bool) -> None:
        x = index(self.adversary.show(t), "show")
        if not 0 <= x < len(self.surplus):
            raise InvalidMove("show", f"{x}, but the points are 0 to {len(self.surplus) - 1}")
        p = number(self.learner.predict(x), "predict")
        if not -1e-12 <= p <= 1.0 + 1e-12:
            raise InvalidMove("predict", f"{shown(p)}, which is not a probability")
        y = number(self.adversary.respond(t, p), "respond")
        if y != 0.0 and y != 1.0:
            raise InvalidMove("respond", f"the label {shown(y)}, but labels are 0 and 1")
        guess = 1.0 if p >= 0.5 else 0.0
        if 0.0 < p < 1.0:
            self.deterministic = False
            guess = 1.0 if self.coins.random() < p else 0.0
        self.mistakes += guess != y
        self.recent_loss += abs(p - y)
        self.ones += y
        self.surplus[x] += 1.0 - 2.0 * y
        if noted:
            self.noted_points[self.recorded] = x
            self.noted_moves[0, self.recorded] = p
            self.noted_moves[1, self.recorded] = guess
            self.noted_moves[2, self.recorded] = y
        self.count_update(self.learner.update(x, int(y)))

    def close_stretch(self, row: int) -> None:
        self.standings.recent += self.ones
        self.ones = 0.0
        for x in range(len(self.surplus)):
            if self.surplus[x] != 0.0:
                self.standings.recent += self.surplus[x] * self.columns[x]
                self.surplus[x] = 0.0
        self.standings.close_stretch(row)

    def tallies(self) -> dict[str, Any]:
        return super().tallies() | {"totals": self.standings.totals.copy()}

    def settle(self) -> Settlement:
        fixed = self.standings.leader("best hypothesis")
        facts = ClassificationMatch(
            game=self.sitting.game,
            comparator_loss=fixed.loss,
            adaptive=self.adaptive,
            deterministic=self.deterministic,
            **self.tallies(),
        )
        moves = dict(zip(("prediction", "guess", "outcome"), self.noted_moves, strict=True))
        if self.keeps_decisions and len(self.marks) == self.round:
            moves |= dwindling(self.sitting.game, self.noted_points, moves["outcome"])
        return Settlement(
            facts=facts,
            comparator=NO_COMPARATOR if self.comparison.kind == "none" else fixed,
            fixed=fixed,
            totals_of=self.standings.totals_of,
            curves=self.curves(),
            loss_range=UNIT_RANGE,
            decisions={"point": self.noted_points, **moves} if self.keeps_decisions else {},
            measures={"error_rate": self.mistakes / self.round},
        )
