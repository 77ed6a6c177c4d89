import hashlib

import numpy as np
import pytest
import scipy.sparse

import olsim
from olsim.core.classes import checked_table
from olsim_plugins.classification.classes.all_functions import AllFunctions
from olsim_plugins.classification.classes.conjunctions import Conjunctions
from olsim_plugins.classification.classes.constants import Constants
from olsim_plugins.classification.classes.half_planes import HalfPlanes
from olsim_plugins.classification.classes.intervals import Intervals
from olsim_plugins.classification.classes.parities import Parities
from olsim_plugins.classification.classes.singletons import Singletons
from olsim_plugins.classification.classes.table import Table
from olsim_plugins.classification.classes.thresholds import Thresholds
from reference_values import reference


class Given(olsim.HypothesisClass):
    kind = "given"
    rows: object

    def table(self):
        return self.rows


@pytest.mark.parametrize("plugin", [Thresholds, Singletons, Intervals, AllFunctions])
def test_rows_come_in_the_reference_order(plugin):
    name = plugin.kind.replace("-", "_")
    cases = [case for case, _ in reference("classes") if case["name"] == name]
    assert cases
    for case in cases:
        assert checked_table(plugin(points=case["params"][0])).tolist() == case["matrix"]


@pytest.mark.parametrize(
    ("plugin", "name", "key"),
    [
        (Parities, "parities", "bits"),
        (Conjunctions, "monotone_conjunctions", "bits"),
        (HalfPlanes, "half_planes", "side"),
    ],
)
def test_classes_on_cubes_and_grids_match_the_reference(plugin, name, key):
    cases = [case for case, _ in reference("classes") if case["name"] == name]
    square = [case for case in cases if len(set(case["params"])) == 1]
    assert len(square) == 2
    for case in square:
        assert plugin(**{key: case["params"][0]}).table().tolist() == case["matrix"]


@pytest.mark.parametrize("side", [1, 4, 5, 7])
def test_half_planes_against_every_small_integer_line(side):
    grid = np.array([(u, v) for u in range(side) for v in range(side)])
    weights = range(-2 * side, 2 * side + 1)
    rows = {(0,) * side**2}
    for scores in (grid @ (a, b) for a in weights for b in weights):
        rows.update(map(tuple, (scores >= np.unique(scores)[:, np.newaxis]).tolist()))
    assert list(map(tuple, HalfPlanes(side=side).table().tolist())) == sorted(rows)


@pytest.mark.parametrize(
    ("plugin", "key", "sizes"),
    [
        (Parities, "bits", [15, 64, 10**12]),
        (Conjunctions, "bits", [15, 64, 10**12]),
        (HalfPlanes, "side", [31, 100, 10**12]),
    ],
)
def test_a_refusal_names_the_parameter_that_sets_the_size(plugin, key, sizes):
    for size in sizes:
        with pytest.raises(olsim.InputError, match=f"hypotheses.* Use .*{key}") as caught:
            plugin(**{key: size}).table()
        assert caught.value.key == (key,)


def test_constants():
    assert checked_table(Constants(points=2)).tolist() == [[0, 0], [1, 1]]


@pytest.mark.parametrize("points", [3, 64, 65, 200])
def test_duplicates_are_merged_keeping_the_first(points):
    rng = np.random.default_rng(points)
    rows = (rng.random((20, points)) < 2 / points)[rng.integers(20, size=60)]
    merged = checked_table(Given(rows=rows))
    assert list(map(tuple, merged)) == list(dict.fromkeys(map(tuple, rows)))
    assert np.array_equal(checked_table(Given(rows=rows, duplicates="keep")), rows)


@pytest.mark.parametrize("duplicates", ["merge", "keep"])
def test_the_table_is_a_read_only_copy(duplicates):
    rows = np.eye(2, dtype=np.uint8)
    table = checked_table(Given(rows=rows, duplicates=duplicates))
    rows[0, 0] = 0
    assert (table[0, 0], table.dtype, table.flags.writeable) == (1, np.uint8, False)


@pytest.mark.parametrize(
    ("rows", "complaint"),
    [
        (None, "it is None"),
        ([0, 1], r"its shape is \(2,\)"),
        (np.zeros((0, 3)), r"its shape is \(0, 3\)"),
        ([[0, 1], [1]], "its rows differ in length"),
        ([["0"]], "it holds values of type"),
        ([[0, 1], [-1, 1]], "row 2, column 1 is -1"),
        ([[0, 256]], "row 1, column 2 is 256"),
        ([[0.5]], "row 1, column 1 is 0.5"),
        ([[np.nan]], "row 1, column 1 is nan"),
    ],
)
def test_a_bad_table_is_refused(rows, complaint):
    with pytest.raises(olsim.InputError, match=f"class 'given' should hold .* but {complaint}"):
        checked_table(Given(rows=rows))


@pytest.mark.parametrize(
    ("too_big", "number"),
    [
        (AllFunctions(points=40), "1,099,511,627,776"),
        (AllFunctions(points=10**12), r"2\^1000000000000"),
        (Intervals(points=10_000), "50,005,001"),
        (Thresholds(points=10**6), "1,000,001"),
        (Singletons(points=10**6), "1,000,000"),
        (Constants(points=10**12), "2"),
    ],
)
def test_a_class_too_big_for_memory_is_refused_with_its_size(too_big, number):
    with pytest.raises(olsim.InputError, match=f"has {number} hypotheses") as caught:
        checked_table(too_big)
    assert caught.value.key == ("points",)


def test_a_table_from_a_file(tmp_path):
    file = tmp_path / "animals.csv"
    file.write_text("name,fur,legs,eggs\ncat,1,4,0\nhen,0,2,1\ndog,1,4,0\n")
    animals = Table(file=file, columns=["fur", "eggs"])
    assert checked_table(animals).tolist() == [[1, 0], [0, 1]]
    assert animals.dataset.sha256 == hashlib.sha256(file.read_bytes()).hexdigest()
    with pytest.raises(olsim.InputError, match=r"animals\.csv.*2.*legs.*0 or 1, but it is 4\."):
        checked_table(Table(file=file, columns=[2, 3]))


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
def test_a_table_from_dense_or_sparse_data(form):
    for rows in ([[0, 0, 1], [1, 0, 0]], [[0, 0]]):
        assert checked_table(Table(file=form(np.array(rows)))).tolist() == rows
    with pytest.raises(olsim.InputError, match=r"0 or 1, but it is -1\."):
        checked_table(Table(file=form(np.array([[0, 1], [-1, 0]]))))


@pytest.mark.parametrize(("duplicates", "hypotheses"), [("merge", 53), ("keep", 101)])
def test_the_zoo(public_data, duplicates, hypotheses):
    columns = [*range(2, 14), 15, 16, 17]
    zoo = Table(file=public_data / "zoo.data", columns=columns, duplicates=duplicates)
    space = olsim.VersionSpace(checked_table(zoo))
    assert (space.size, space.littlestone()) == (hypotheses, 5)
