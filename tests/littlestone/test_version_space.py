import numpy as np
import pytest

import olsim


@pytest.mark.parametrize("hypotheses", [1, 2, 63, 64, 65, 128, 700])
def test_against_a_plain_list_of_rows(hypotheses):
    rng = np.random.default_rng(hypotheses)
    table = rng.integers(0, 2, (hypotheses, 14))
    space, alive = olsim.VersionSpace(table), list(range(hypotheses))
    target = rng.integers(hypotheses)
    for shown in [*rng.permutation(14), 0]:
        assert (space.size, space.first()) == (len(alive), alive[0])
        assert space.rows().tolist() == alive
        split = [x for x in range(14) if len(set(table[alive, x])) == 2]
        assert space.splitting_point() == min(split, default=-1)
        for x in range(14):
            assert space.splits(x) == (x in split)
            assert [space.count(x, y) for y in (0, 1)] == [
                sum(table[alive, x] == y) for y in (0, 1)
            ]
        assert [space.label(row, shown) for row in range(hypotheses)] == table[:, shown].tolist()
        space.restrict(shown, table[target, shown])
        alive = [row for row in alive if table[row, shown] == table[target, shown]]


def test_copies_go_their_own_ways():
    space = olsim.VersionSpace([[0, 0], [0, 1], [1, 0], [1, 1]])
    copied = space.copy()
    copied.restrict(0, 1)
    assert (space.littlestone(), copied.littlestone()) == (2, 1)
    space.restrict(1, 0)
    assert (space.rows().tolist(), copied.rows().tolist()) == ([0, 2], [2, 3])


def test_a_label_that_fits_nothing_is_refused_and_changes_nothing():
    space = olsim.VersionSpace([[0, 0], [0, 1]])
    assert space.littlestone_if(0, 1) == -1
    with pytest.raises(olsim.MatchError, match="no hypothesis of the class fits the labels so far"):
        space.restrict(0, 1)
    assert space.rows().tolist() == [0, 1]


@pytest.mark.parametrize("x", [-1, 3, 2**40, 0.5])
def test_a_point_out_of_range_is_an_error(x):
    space = olsim.VersionSpace(np.eye(3))
    for method in (space.count, space.restrict, space.littlestone_if):
        with pytest.raises(IndexError, match="no such point"):
            method(x, 1)
    with pytest.raises(IndexError, match="no such point"):
        space.splits(x)
    with pytest.raises(IndexError, match="no such point"):
        space.label(0, x)


def test_a_bad_row_label_or_table_is_an_error():
    space = olsim.VersionSpace(np.eye(3))
    for row in (-1, 3):
        with pytest.raises(IndexError, match="no such hypothesis"):
            space.label(row, 0)
    with pytest.raises(ValueError, match="a label must be 0 or 1"):
        space.restrict(0, -1)
    with pytest.raises(olsim.InputError, match="row 1, column 2 is 2"):
        olsim.VersionSpace([[0, 2]])
