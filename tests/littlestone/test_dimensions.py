import functools
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

import olsim
from olsim.dimensions import measure, sets
from olsim.dimensions.trees import TreeWriter
from olsim.dimensions.witnesses import is_shattered_set, is_shattered_tree
from olsim.littlestone import search
from olsim_plugins.classification.classes.all_functions import AllFunctions
from olsim_plugins.classification.classes.conjunctions import Conjunctions
from olsim_plugins.classification.classes.half_planes import HalfPlanes
from olsim_plugins.classification.classes.intervals import Intervals
from olsim_plugins.classification.classes.parities import Parities
from olsim_plugins.classification.classes.table import Table
from olsim_plugins.classification.classes.thresholds import Thresholds
from reference_values import reference


def brute_force(table):
    """VC over every set of points, and Ldim by the plain recursion."""
    rows = [sum(y << x for x, y in enumerate(row)) for row in table.tolist()]
    columns = [sum(y << row for row, y in enumerate(column)) for column in table.T.tolist()]
    vc = max(
        points.bit_count()
        for points in range(2 ** len(columns))
        if len({row & points for row in rows}) == 2 ** points.bit_count()
    )

    @functools.cache
    def ldim(alive):
        sides = [(alive & column, alive & ~column) for column in columns]
        return max((1 + min(ldim(a), ldim(b)) for a, b in sides if a and b), default=0)

    return vc, ldim(2 ** len(rows) - 1)


def random_tables(seed, how_many, rows, points):
    rng = np.random.default_rng(seed)
    for _ in range(how_many):
        shape = rng.integers(1, rows + 1), rng.integers(1, points + 1)
        yield rng.random(shape) < rng.choice([0.1, 0.2, 0.5, 0.8])


def exact(table):
    found = olsim.dimension(table)
    assert found.vc_bounds == (found.vc, found.vc)
    assert found.littlestone_bounds == (found.littlestone, found.littlestone)
    assert len(found.shattered_set) == found.vc
    assert len(found.shattered_tree) == 2**found.littlestone - 1
    return found.vc, found.littlestone


def test_three_thresholds_by_hand():
    found = olsim.dimension(Thresholds(points=3))
    assert found == olsim.Dimensions(4, 3, 1, 2, (1, 1), (2, 2), (1,), (1, 0, 2))


def test_reference_classes():
    for case, expected in reference("classes"):
        assert exact(case["matrix"]) == (expected["vc"], expected["ldim"]), case["name"]


def test_small_classes_against_brute_force():
    for table in random_tables(0, 3000, rows=32, points=7):
        assert exact(table) == brute_force(table)


def test_classes_of_several_words_with_a_pause_at_every_node(monkeypatch):
    monkeypatch.setattr(search, "SLICE", 1)
    monkeypatch.setattr(sets, "SLICE", 1)
    for table in random_tables(1, 60, rows=400, points=10):
        assert exact(table) == brute_force(table)


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=7), fill=st.nothing()))
def test_repeated_and_opposite_columns_change_nothing(table):
    assert exact(np.hstack([~table, table, table[:, :1]])) == brute_force(table)


def test_a_set_that_the_greedy_pass_misses():
    """The five rarest points are the only ones that are shattered."""
    rng = np.random.default_rng(2)
    cube = np.vstack([AllFunctions(points=5).table(), np.zeros((200, 5))])
    steps = np.arange(232)[:, np.newaxis] < np.arange(100, 132)
    found = olsim.dimension(np.hstack([steps, cube])[rng.permutation(232)])
    assert (found.vc, found.shattered_set) == (5, (32, 33, 34, 35, 36))


@pytest.mark.parametrize(
    ("plugin", "expected"),
    [
        (Intervals(points=128), (2, 12)),
        (Thresholds(points=1024), (1, 10)),
        (Parities(bits=10), (10, 10)),
        (Conjunctions(bits=10), (10, 10)),
        (AllFunctions(points=14), (14, 14)),
        (HalfPlanes(side=3), (3, 5)),
        (HalfPlanes(side=1), (1, 1)),
    ],
    ids=repr,
)
def test_known_classes(plugin, expected):
    assert exact(plugin) == expected


@pytest.mark.parametrize(("duplicates", "hypotheses"), [("merge", 53), ("keep", 101)])
def test_the_zoo(public_data, duplicates, hypotheses):
    columns = [*range(2, 14), 15, 16, 17]
    zoo = Table(file=public_data / "zoo.data", columns=columns, duplicates=duplicates)
    found = olsim.dimension(zoo)
    assert (found.hypotheses, found.points, found.vc, found.littlestone) == (hypotheses, 15, 3, 5)


def test_equal_rows_of_an_array_are_one_hypothesis():
    assert olsim.dimension([[1, 0]] * 3) == olsim.Dimensions(1, 2, 0, 0, (0, 0), (0, 0), (), ())


def test_bounds_contain_the_truth_at_every_work_limit():
    seen = set()
    for table in random_tables(3, 25, rows=200, points=10):
        vc, ldim = brute_force(table)
        for power in range(10):
            found = olsim.dimension(table, work_limit=4**power)
            for name, truth in (("vc", vc), ("littlestone", ldim)):
                lower, upper = getattr(found, f"{name}_bounds")
                assert lower <= truth <= upper
                assert getattr(found, name) == (truth if lower == upper else None)
                seen.add((name, lower == upper))
            assert len(found.shattered_set) == found.vc_bounds[0]
            assert len(found.shattered_tree) == 2 ** found.littlestone_bounds[0] - 1
    assert len(seen) == 4


def test_the_work_limit_is_the_class_s_unless_given():
    intervals = Intervals(points=40, work_limit=100)
    found = olsim.dimension(intervals)
    assert (found.vc, found.littlestone) == (None, None)
    assert olsim.dimension(intervals, work_limit=10**9).vc == 2


@pytest.mark.parametrize("memo_slots", [1, 16, None])
def test_a_tree_is_written_whatever_the_memo_holds(memo_slots):
    tables = [Intervals(points=30).table(), HalfPlanes(side=5).table()]
    tables += [np.unique(t, axis=0).astype(np.uint8) for t in random_tables(4, 30, 500, 16)]
    for table in tables:
        writer = TreeWriter(table, memo_slots)
        deepest = olsim.VersionSpace(table).littlestone()
        for depth in 2 * list(range(deepest, 0, -1)):
            tree = writer.tree(table, depth).tolist()
            assert len(tree) == 2**depth - 1
            assert is_shattered_tree(table, tree)


def test_the_checker_accepts_exactly_the_true_witnesses():
    table = Thresholds(points=3).table()
    points = range(-2, 5)
    trees = [tree for n in range(5) for tree in itertools.product(points, repeat=n)]
    assert [t for t in trees if is_shattered_tree(table, t)] == [(), (0,), (1,), (2,), (1, 0, 2)]
    assert [s for s in trees if is_shattered_set(table, s)] == [(), (0,), (1,), (2,)]
    assert is_shattered_set(Intervals(points=4).table(), (0, 3))
    assert not is_shattered_set(Intervals(points=4).table(), (0, 1, 3))
    assert not is_shattered_set(table, (0.5,))
    assert not is_shattered_tree(np.ones((2, 1)), (0,))


def test_a_wrong_witness_is_never_returned(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(TreeWriter, "tree", lambda *_: np.array([1, 2, 0]))
        with pytest.raises(RuntimeError, match="failed its check"):
            olsim.dimension(Thresholds(points=3))
    monkeypatch.setattr(measure.SetSearch, "_greedy_set", lambda _: [0, 1])
    monkeypatch.setattr(measure, "tree_of_set", lambda _: np.array([1, 0, 2]))
    with pytest.raises(RuntimeError, match="failed its check"):
        olsim.dimension(Thresholds(points=3))


@pytest.mark.parametrize(
    ("table", "work_limit", "complaint"),
    [
        ([[0, 2]], None, "should hold 0s and 1s.* row 1, column 2 is 2"),
        (np.zeros((0, 2)), None, r"its shape is \(0, 2\)"),
        (Thresholds, None, r"needs an instance: write Thresholds\(\.\.\.\)"),
        ([[0]], 0, "'work_limit' should be greater than 0"),
        ([[0]], 1.5, "'work_limit' should be a.* integer"),
        ([[0]], True, "'work_limit' should be a number"),
        ([[0]], 10**30, "'work_limit' should be less than"),
    ],
)
def test_bad_input(table, work_limit, complaint):
    with pytest.raises(olsim.InputError, match=complaint):
        olsim.dimension(table, work_limit=work_limit)
