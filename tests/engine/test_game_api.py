"""A game from a plugin: its numbers against a loop by hand, adapters, lists, and its faults."""

import math
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import olsim


class Vendor(olsim.Learner):
    plays = "stock"

    def predict(self) -> int: ...
    def update(self, order: int, losses: np.ndarray) -> None: ...


class Customers(olsim.Adversary):
    plays = "stock"

    def respond(self, t: int) -> int: ...


class Stock(olsim.Rules):
    kind = "stock"
    roles: ClassVar = {"learner": Vendor, "adversary": Customers}
    most: int = 4
    cost: float = 0.25

    def start(self, game):
        self.orders = np.arange(game.most + 1)
        self.unsold, self._hidden = olsim.Total(), olsim.Total()
        self.fixed = olsim.Total(game.most + 1)
        self.order = olsim.Trace()

    def decide(self, t, learner, adversary):
        return olsim.check_index(learner.predict(), self.most + 1, "predict")

    def reveal(self, t, learner, adversary, order):
        demand = olsim.check_index(adversary.respond(t), self.most + 1, "respond")
        losses = self.cost * self.orders - np.minimum(self.orders, demand)
        self.unsold.add(max(order - demand, 0))
        self.fixed.add(losses)
        self.order.record(order)
        learner.update(order, losses)
        return losses[order]

    def comparator(self):
        return self.fixed.best("best fixed order")

    def loss_range(self):
        return olsim.LossRange((self.cost - 1) * self.most, self.cost * self.most)


class Yesterday(Vendor):
    """Order what would have been best the day before."""

    gauges = ("level",)

    def start(self, game):
        self.level, self.changes = 0, 0

    def predict(self):
        return self.level

    def update(self, order, losses):
        self.level = losses.argmin()
        self.changes += self.level != order

    def read_gauges(self, t):
        return np.array([self.level])

    def extra_results(self):
        return {"changes": self.changes, "last": [self.level]}


class Constant(Vendor):
    order: int = 2

    def predict(self):
        return self.order

    def update(self, order, losses):
        pass


class Listed(Customers):
    demands: tuple[int, ...] = (1, 4, 0, 3, 3)

    def start(self, game):
        self.cycle = np.array(self.demands)

    def respond(self, t):
        return self.cycle[(t - 1) % len(self.cycle)]


def play(game=Stock, learner=Yesterday, adversary=Listed, **keys):
    keys = {"rounds": 50, "compiled": False} | keys
    return olsim.play(game=game, learners=[learner], adversaries=[adversary], **keys)


def by_hand(demands, cost):
    """Each round's total loss, regret and unsold items."""
    loss, unsold, rows = 0.0, 0, []
    for t, (order, demand) in enumerate(zip([0, *demands], demands, strict=False), start=1):
        loss += cost * order - min(order, demand)
        unsold += max(order - demand, 0)
        best = min(sum(cost * q - min(q, d) for d in demands[:t]) for q in range(5))
        rows.append((loss, loss - best, unsold))
    return np.array(rows)


@pytest.mark.parametrize("compiled", [False, "always"])
@given(demands=st.lists(st.integers(0, 4), min_size=5, max_size=5), cost=st.floats(0.1, 0.9))
def test_its_curves_are_those_of_a_loop_by_hand(compiled, demands, cost):
    results = play(Stock(cost=cost), adversary=Listed(demands=demands), compiled=compiled)
    curves, match = results.curves, results.matches.iloc[0]
    assert match["mode"] == ("compiled" if compiled else "python")
    assert curves[["loss", "regret", "unsold"]].to_numpy() == pytest.approx(
        by_hand(demands * 10, cost)
    )
    assert list(curves["level"]) == demands * 10
    assert list(results.decisions["order"]) == [0, *demands * 10][:-1]
    assert "_hidden" not in curves


def test_totals_gauges_and_extra_results_are_measures():
    match = play().as_json()["matches"][0]
    assert match["measures"] == {"unsold": 58.0, "level": 3.0, "changes": 40.0}
    assert match["details"] == {"last": [3]}


def test_few_recorded_rounds_give_the_same_totals():
    whole, thin = (play(rounds=500, record=record).curves for record in ("all", 7))
    assert len(thin) <= 7
    kept = whole.set_index("round").loc[thin["round"], ["regret", "unsold"]]
    assert thin[["regret", "unsold"]].to_numpy() == pytest.approx(kept.to_numpy())


@pytest.mark.parametrize(
    ("claim", "verdict", "vacuous"),
    [
        ({"measures": {"unsold": 58}}, "held", False),
        ({"measures": {"unsold": 57}}, "violated", False),
        ({"measures": {"changes": 39}}, "violated", False),
        ({"measures": {"level": 3}}, "held", False),
        ({"measures": {"level": 3}, "every_round": True}, "violated", False),
        ({"measures": {"unsold": lambda t: 2 * t}}, "held", False),
        ({"measures": {"unsolt": 0}}, "not-applicable", False),
        ({"regret": 4 * 50}, "held", True),
        ({"regret": 0, "against": 0}, "held", False),
        ({"regret": 0, "against": 3}, "violated", False),
    ],
)
def test_claims_on_its_quantities_are_judged(claim, verdict, vacuous):
    class Claiming(Yesterday):
        def guarantees(self, match):
            yield olsim.Guarantee("claim", **claim)

    (found,) = play(learner=Claiming).as_json()["matches"][0]["guarantees"]
    assert (found["verdict"], found["vacuous"]) == (verdict, vacuous)


def test_a_game_needs_no_comparator():
    match = play(changed(comparator=lambda self: None)).as_json()["matches"][0]
    assert (match["status"], match["regret"]) == ("done", None)


class Median(Vendor):
    vendors: list[Vendor]

    def start(self, game):
        for vendor in self.vendors:
            vendor.start(game)

    def predict(self):
        return sorted([vendor.predict() for vendor in self.vendors])[len(self.vendors) // 2]

    def update(self, order, losses):
        for vendor in self.vendors:
            vendor.update(order, losses)


@pytest.mark.parametrize("compiled", [False, "always"])
def test_a_parameter_may_list_plugins_of_mixed_kinds(compiled):
    vendors = [{"kind": Constant, "order": 1}, Yesterday, Constant(order=3)]
    results = play(learner={"kind": Median, "vendors": vendors}, rounds=6, compiled=compiled)
    assert list(results.decisions["order"]) == [1, 1, 3, 1, 3, 3]
    assert results.matches["mode"][0] == ("compiled" if compiled else "python")


ADAPTER = """
    import olsim

    class Leader(olsim.Adapter):
        takes, plays = "experts", "stock"

        def start(self, game):
            limits = (game.cost - 1) * game.most, game.cost * game.most
            self.learner.start(
                olsim.ExpertsGame(rounds=game.rounds, experts=game.most + 1, range=limits)
            )

        def predict(self):
            return self.learner.predict().argmax()

        def update(self, order, losses):
            self.learner.update(losses)
"""


def test_an_adapter_lets_another_games_learners_play(write):
    with pytest.raises(olsim.InputError, match="plays the experts game, so it cannot play the sto"):
        play(learner="ftl")
    write("leader.py", ADAPTER)
    results = play(learner="ftl", plugins=["leader.py"], rounds=6, compiled="always")
    assert list(results.decisions["order"]) == [0, 1, 4, 4, 3, 3]
    assert results.matches["mode"][0] == "compiled"


@pytest.mark.parametrize(
    ("role", "table", "code", "loss"),
    [
        (
            "learner",
            'game = { kind = "experts", experts = 2 }',
            """class Mine(olsim.ExpertsLearner):
                kind = "ftl"
                def predict(self): return [1.0, 0.0]
                def update(self, losses): pass""",
            10,
        ),
        (
            "adversary",
            'game = { kind = "experts", experts = 2 }',
            """class Mine(olsim.ExpertsAdversary):
                kind = "greedy"
                def respond(self, t, weights): return [0.0, 0.0]""",
            0,
        ),
    ],
    ids=["learner", "adversary"],
)
def test_a_users_plugin_replaces_a_built_in_with_a_notice(write, command, role, table, code, loss):
    write("mine.py", f"import olsim\n{code}\n")
    write(
        "s.toml",
        f'rounds = 10\nplugins = ["mine.py"]\n{table}\nlearner = "ftl"\nadversary = "greedy"',
    )
    done = command("play", "s.toml", "--json", "--no-compile")
    assert done.json["matches"][0]["loss"] == loss
    assert f"takes the place of the built-in {role}" in done.stderr


def changed(**members):
    return type("Changed", (Stock,), {"kind": "stock", **members})


def raising(*_):
    raise KeyError("slip")


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"roles": {"learner": Vendor}}, 'needs roles = {"learner"'),
        ({"roles": {"learner": Customers, "adversary": Vendor}}, "a subclass of olsim.Adversary"),
        ({"kind": "other"}, 'plays = "other" in its'),
        ({"decide": olsim.Rules.decide}, "needs a method 'decide'"),
        ({"reveal": olsim.Rules.reveal}, "needs a method 'reveal'"),
        ({"__annotations__": {"rounds": int}, "rounds": 1}, "a parameter called 'rounds'"),
        ({"__annotations__": {"context": int}, "context": 1}, "a parameter called 'context'"),
        ({"sold": olsim.Total()}, "to make self.sold in start()"),
        ({"__annotations__": {"admit": int}, "admit": 1}, "attribute 'admit' hides the method"),
        ({"game": raising}, "fails. KeyError: 'slip'"),
        ({"admit": raising}, "admit() of Changed"),
        ({"describe": raising}, "describe() of Changed"),
        ({"decision_width": raising}, "decision_width() of Changed"),
    ],
)
def test_a_malformed_game_is_bad_input(members, message):
    with pytest.raises(olsim.InputError) as refusal:
        play(changed(**members))
    assert message in str(refusal.value)


def test_a_players_file_alone_does_not_give_its_game(write):
    write("idle.py", "import olsim\nclass Idle(olsim.Learner):\n    kind, plays = 'idle', 'stock'")
    with pytest.raises(olsim.InputError, match="its own file must be among the plugins"):
        play("stock", plugins=["idle.py"])


def test_a_player_needs_the_methods_of_its_role():
    with pytest.raises(olsim.InputError, match="needs a method 'update'"):
        play(learner=type("Idle", (Vendor,), {"predict": lambda self: 0}))


def adding(value):
    def reveal(self, t, learner, adversary, order):
        self.fixed.add(value)
        return 0.0

    return reveal


def setting(method, **attributes):
    """The method, which then gives the game these attributes."""

    def extended(self, *arguments):
        answer = getattr(Stock, method)(self, *arguments)
        vars(self).update(attributes)
        return answer

    return {method: extended}


def comparing(**fields):
    return {"comparator": lambda self: olsim.Comparator(name="x", **fields)}


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"start": raising}, ["before round 1", "KeyError"]),
        ({"shelf": 3, "start": lambda self, game: game.shelf}, ["annotate it, as in `shelf: int"]),
        ({"reveal": lambda *_: None}, ["in round 1", "reveal() should return a number"]),
        ({"reveal": lambda *_: math.nan}, ["in round 1", "the loss NaN"]),
        ({"reveal": adding(1.0)}, ["in round 1", "adds an array of 5"]),
        ({"reveal": adding(np.ones(2))}, ["in round 1", "given 2 numbers"]),
        ({"reveal": adding(np.full(5, np.nan))}, ["after the last round", "include NaN"]),
        ({"comparator": lambda self: 3.0}, ["should return an olsim.Comparator"]),
        ({"comparator": lambda self: self.unsold.best("x")}, ["needs a Total with a width"]),
        ({"extra_results": lambda self, match: {"loss": 1}}, ["a name that olsim uses"]),
        ({"loss_range": lambda self: (0, 1)}, ["should return an olsim.LossRange"]),
        ({"loss_range": lambda self: olsim.LossRange(1, 0)}, ["from low to high"]),
        ({"start": lambda *_: olsim.Total(0.0)}, ["Total() sums numbers"]),
        (comparing(totals=3.0), ["each of the 50 rounds", "flush(row)"]),
        (comparing(totals=[0.0] * 50), ["should be an array"]),
        (comparing(totals=np.full(50, np.nan)), ["total is NaN"]),
        (comparing(totals=np.zeros(50), point=[1.0]), ["point should be an array"]),
        (setting("start", context=np.ones(2)), ["before round 1", "'context' has a name"]),
        (setting("reveal", context=np.ones(2)), ["'context' has a name"]),
        (setting("start", round=olsim.Trace()), ["before round 1", "'round' has a name"]),
        (setting("start", loss=olsim.Trace()), ["before round 1", "'loss' has a name"]),
        (setting("start", rounds=olsim.Total()), ["before round 1", "'rounds' has a name"]),
        (setting("start", mistakes=olsim.Total(3)), ["'mistakes' should be the Total()"]),
        (setting("start", each=[olsim.Total()]), ["'each' holds a Total"]),
        (setting("start", each={"a": olsim.Trace()}), ["'each' holds a Total or a Trace"]),
        (setting("reveal", late=olsim.Total()), ["'late'", "Make it in start()"]),
    ],
)
def test_a_fault_in_a_games_code_fails_the_match(members, words):
    with pytest.warns(UserWarning, match="failed"):
        (error,) = play(changed(**members)).matches["error"]
    assert all(word in error for word in words), error


@pytest.mark.parametrize("compiled", [False, "always"])
def test_an_invalid_move_names_its_player_and_round(compiled):
    with pytest.warns(UserWarning, match="failed"):
        (error,) = play(adversary=Listed(demands=(1, 2, 9)), compiled=compiled).matches["error"]
    assert all(word in error for word in ("Listed", "round 3", "9, but the choices are 0 to 4"))


def test_a_game_compiles_before_anything_has_used_its_public_names(monkeypatch):
    class Unseen(Stock):
        pass

    monkeypatch.delitem(vars(olsim), "check_index", raising=False)
    results = play(Unseen, repeats=40, compiled="always", workers=1)
    assert set(results.matches["mode"]) == {"compiled"}
