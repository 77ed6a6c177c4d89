import functools
import math

import numpy as np
import pytest

import olsim
from olsim.littlestone import search
from olsim.littlestone.search import TreeSearch
from olsim_plugins.classification.classes.intervals import Intervals
from olsim_plugins.classification.classes.thresholds import Thresholds
from reference_values import reference


def by_definition(table):
    """Ldim of a set of rows, held as the bits of an int, by the plain recursion."""
    columns = [sum(int(y) << row for row, y in enumerate(column)) for column in table.T]

    @functools.cache
    def ldim(rows):
        sides = [(rows & column, rows & ~column) for column in columns]
        depths = [1 + min(ldim(a), ldim(b)) for a, b in sides if a and b]
        return max(depths, default=0) if rows else -1

    return ldim, columns


def random_tables(seed, how_many, rows, points):
    rng = np.random.default_rng(seed)
    for _ in range(how_many):
        shape = rng.integers(1, rows + 1), rng.integers(1, points + 1)
        yield rng.random(shape) < rng.choice([0.1, 0.2, 0.5, 0.8])


def test_reference_classes():
    for case, expected in reference("classes"):
        space = olsim.VersionSpace(case["matrix"])
        assert space.littlestone_bounds() == (expected["ldim"], expected["ldim"]), case["name"]
        assert space.littlestone() == expected["ldim"], case["name"]


def test_small_classes_against_the_definition():
    for table in random_tables(0, 1500, rows=24, points=7):
        ldim, _ = by_definition(table)
        assert olsim.VersionSpace(table).littlestone() == ldim(2 ** len(table) - 1)


@pytest.mark.parametrize("memo_slots", [1, 8, None])
def test_every_answer_along_a_game_against_the_definition(memo_slots, monkeypatch):
    """A tiny memo collides and wraps all the time, and the search pauses at every node."""
    monkeypatch.setattr(search, "SLICE", 1)
    rng = np.random.default_rng(1)
    for table in random_tables(2, 25, rows=200, points=9):
        ldim, columns = by_definition(table)
        rows = 2 ** len(table) - 1
        space = olsim.VersionSpace(table)
        space._search = TreeSearch(table.astype(np.uint8), memo_slots)
        for shown in rng.permutation(len(columns)):
            sides = [(ldim(rows & ~column), ldim(rows & column)) for column in columns]
            for x, expected in enumerate(sides):
                assert (space.littlestone_if(x, 0), space.littlestone_if(x, 1)) == expected
            assert space.littlestone() == ldim(rows)
            root = space.shattering_point()
            assert min(sides[root]) == ldim(rows) - 1 if ldim(rows) else root == -1
            label = table[rng.choice(space.rows()), shown]
            space.restrict(shown, label)
            rows &= columns[shown] if label else ~columns[shown]


def test_the_root_does_not_depend_on_earlier_questions():
    for table in random_tables(3, 40, rows=300, points=20):
        used = olsim.VersionSpace(table)
        for x in range(table.shape[1]):
            used.littlestone_if(x, x % 2)
        assert used.shattering_point() == olsim.VersionSpace(table).shattering_point()


def test_large_classes():
    assert olsim.VersionSpace(Intervals(points=128).table()).littlestone() == 12
    for points in (1022, 1023, 1024):
        space = olsim.VersionSpace(Thresholds(points=points).table())
        assert space.littlestone() == math.floor(math.log2(points + 1))


def test_a_large_random_table_shatters_the_tree_it_claims():
    table = np.random.default_rng(4).integers(0, 2, (5000, 100))

    def walk(space, rows, depth):
        assert len(rows) > 0
        for label in (0, 1) if depth else ():
            x, below = space.shattering_point(), space.copy()
            below.restrict(x, label)
            walk(below, rows[table[rows, x] == label], depth - 1)

    space = olsim.VersionSpace(table)
    assert space.littlestone() == 12  # 5,000 rows cannot fill the leaves of a deeper tree.
    walk(space, np.arange(5000), 12)


def test_bounds_hold_at_every_work_limit():
    table = np.random.default_rng(5).random((150, 12)) < 0.2
    truth = by_definition(table)[0](2**150 - 1)
    bounds = [olsim.VersionSpace(table, 2**power).littlestone_bounds() for power in range(25)]
    assert all(lower <= truth <= upper for lower, upper in bounds)
    assert any(1 < lower < upper for lower, upper in bounds)
    assert bounds[-1] == (truth, truth)


def test_the_work_limit_stops_a_search_and_can_be_raised():
    space = olsim.VersionSpace(Thresholds(points=255).table(), work_limit=1000)
    with pytest.raises(olsim.MatchError, match="raise the class's 'work_limit'"):
        space.littlestone()
    space.work_limit = 10**9
    assert space.littlestone() == 8
