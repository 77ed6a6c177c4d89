"""Rows that repeat others are counted, and the user can say whether they are copies."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.sparse import csr_array
from sklearn.datasets import dump_svmlight_file

import olsim
from olsim.certify.duplicates import first_rows, row_hashes
from olsim.report.certificates import quotation

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(60, 40)), RNG.choice([-1.0, 1.0], 60)
COPIED = np.tile(X[:20], (15, 1)), np.tile(Y[:20], 15)
HINGE = {"kind": "convex", "loss": "hinge", "comparator": "none"}


def play(file, certify=None, replay=None, **keys):
    adversary = {"kind": "replay", "file": file, "shuffle": True} | (replay or {})
    keys = {"game": HINGE, "learners": ["perceptron"], "adversaries": [adversary]} | keys
    return olsim.play(certify=certify or {}, compiled=False, **keys).info


@given(
    arrays(
        float,
        st.tuples(st.integers(1, 40), st.integers(2, 4)),
        elements=st.sampled_from([0.0, -0.0, 1.0, -1.0, 2.0, 1 + 2**-52]),
        fill=st.nothing(),
    )
)
def test_hashes_agree_just_when_rows_do(table):
    rows, targets = table[:, :-1], table[:, -1]
    hashes = row_hashes(rows, targets)
    assert ((hashes[:, None] == hashes) == (table[:, None] == table).all(axis=2)).all()
    assert (row_hashes(csr_array(rows), targets) == hashes).all()
    listed = table.tolist()
    assert first_rows(hashes).tolist() == [i for i, r in enumerate(listed) if listed.index(r) == i]


def sources(folder):
    np.savetxt(folder / "rows.csv", np.column_stack(COPIED), delimiter=",")
    dump_svmlight_file(*COPIED, str(folder / "rows.svm"), zero_based=False)
    wide = csr_array(COPIED[0])
    wide.resize(300, 10_000)
    files = {"table": folder / "rows.csv", "libsvm": folder / "rows.svm"}
    return files | {"array": COPIED, "sparse": (wide, COPIED[1])}


@pytest.mark.parametrize("kind", ["table", "libsvm", "array", "sparse"])
def test_copies_are_counted_and_can_be_left_out(kind, tmp_path):
    file = sources(tmp_path)[kind]
    with pytest.warns(UserWarning, match="280 of the 300 rows .* repeat an earlier one") as caught:
        found = play(file, repeats=2)["certificates"]
    assert len(caught) == 1
    for certificate in found:
        assert "i.i.d." in certificate["assumptions"][0]
        assert "The 280 rows that repeat an earlier one" in certificate["assumptions"][1]
        assert certificate["details"]["duplicates"] == 280
    assert "Duplicates make up 280 of the rows" in quotation(found)
    assert min(c["bound"] for c in found) < 0.3  # The labels are fair coins.
    once = play(file, replay={"distinct": True})
    assert "Rows left out as they repeat an earlier one: 280 of 300." in once["notes"]
    assert min(c["bound"] for c in once["certificates"]) > 0.5


def test_declaring_them_independent_keeps_the_count_and_the_numbers():
    with pytest.warns(UserWarning, match='duplicates = "independent"'):
        warned = play(COPIED)["certificates"]
    declared = play(COPIED, {"duplicates": "independent"})["certificates"]
    assert [c["bound"] for c in declared] == [c["bound"] for c in warned]
    assert "280 rows" in declared[0]["assumptions"][1]
    assert "as declared" in declared[0]["assumptions"][1]
    assert "Duplicates" not in quotation(declared)


def test_each_size_counts_its_own_rows():
    table = {"methods": "o2b", "sizes": [20, 25, 50]}
    with pytest.warns(UserWarning, match="30 of the 50 rows"):
        found = play(COPIED, table, {"shuffle": False, "iid": True})["certificates"]
    assert [c["details"].get("duplicates") for c in found] == [None, 5, 30]


@pytest.mark.parametrize(
    ("game", "learner", "table"),
    [
        ({"kind": "experts"}, "hedge", RNG.random((10, 3))),
        (
            {"kind": "classification", "class": {"kind": "thresholds", "points": 10}},
            "hedge",
            np.column_stack([np.arange(10), np.arange(10) % 2]),
        ),
    ],
)
def test_experts_and_classes_are_checked_too(game, learner, table):
    keys, file = {"game": game, "learners": [learner]}, np.tile(table, (5, 1))
    with pytest.warns(UserWarning, match="Duplicates") as caught:
        play(file, {"test": table[:4]}, **keys)
    assert "40 of the 50 rows" in str(caught[0].message)
    assert "4 of the 4 test rows" in str(caught[1].message)
    assert play(file, replay={"distinct": True}, **keys)["pairings"][0]["rounds"] == 10


def test_a_test_file_that_repeats_the_rows_played():
    test = X[30:][::-1], Y[30:][::-1]
    with pytest.warns(UserWarning, match="10 of the 30 test rows repeat one of the training rows"):
        found = play((X[:40], Y[:40]), {"test": test})["certificates"]
    assert "the 10 test rows that repeat" in found[0]["assumptions"][1]
    # Rows of the file that were never played are fair to test on.
    play((X, Y), {"test": test}, {"shuffle": False, "iid": True}, rounds=30)


def test_clean_data_and_generators_get_no_word_of_it():
    found = play((X[:40], Y[:40]), {"test": (X[40:], Y[40:])})["certificates"]
    coins = {"game": {"kind": "experts", "experts": 2}, "adversaries": ["bernoulli"], "rounds": 50}
    found += play(None, {"test_size": 9}, learners=["hedge"], **coins)["certificates"]
    assert not any("repeat" in line for c in found for line in c["assumptions"])


def test_a_few_matches_are_chance_in_rounded_numbers_but_not_in_long_ones():
    keys = {"game": {"kind": "experts"}, "learners": ["hedge"]}
    losses = np.random.default_rng(1).random((2000, 2))
    rounded = losses.round(3)
    count = 2000 - len(np.unique(rounded, axis=0))
    assert count > 0
    assert play(rounded, **keys)["certificates"][0]["details"]["duplicates"] == count
    with pytest.warns(UserWarning, match="1 of the 2,001 rows"):
        play(np.vstack([losses, losses[:1]]), **keys)


def test_prices_that_recur_are_not_left_out():
    game = {"kind": "convex", "loss": "log-wealth", "domain": "simplex"}
    with pytest.raises(olsim.InputError, match="A price that recurs is no copy"):
        play(np.ones((5, 2)), replay={"prices": True, "distinct": True}, game=game, learners=["eg"])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_test_file_saved_in_single_precision_still_repeats_its_rows(form):
    test = form(X[20:].astype(np.float32)), Y[20:]
    with pytest.warns(UserWarning, match="20 of the 40 test rows repeat"):
        play((X[:40], Y[:40]), {"test": test, "methods": "o2b"})


def test_rows_that_only_double_precision_tells_apart_are_no_copies():
    rows = 1 + 1e-12 * X
    (found,) = play((rows[:40], Y[:40]), {"test": (rows[40:], Y[40:]), "methods": "o2b"})[
        "certificates"
    ]
    assert not {"duplicates", "test_duplicates"} & found["details"].keys()
