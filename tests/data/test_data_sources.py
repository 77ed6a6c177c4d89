"""NumPy, Parquet and Excel files, Python objects, and scikit-learn's sets."""

import datetime
import gzip
import pickle
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.sparse
from sklearn.datasets import load_wine

from olsim.data import limits, read_data
from olsim.errors import InputError

X, Y = [[1.234, 0.0], [0.0, 4.0]], [3.0, 6.0]
ROWS = np.column_stack([X, Y])
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "y"], index=[7, 3])
DATED = FRAME.assign(when=pd.to_datetime(["2024-01-01", "2024-01-02"]))[["when", "a", "b", "y"]]


def check(data):
    dense = data.features.toarray() if scipy.sparse.issparse(data.features) else data.features
    assert (dense.tolist(), data.targets.tolist()) == (X, Y)


@pytest.mark.parametrize(
    "source",
    [
        ROWS,
        np.asfortranarray(ROWS),
        ROWS.tolist(),
        tuple(map(tuple, ROWS)),
        [["x", *row] for row in ROWS.tolist()],
        (X, Y),
        (FRAME[["a", "b"]], FRAME["y"]),
        DATED,
        FRAME.convert_dtypes(),
        FRAME.to_records(index=False),
        scipy.sparse.coo_matrix(ROWS),
        (scipy.sparse.csc_array(np.array(X)), Y),
    ],
)
def test_objects(source):
    check(pickle.loads(pickle.dumps(read_data(source))))


@pytest.mark.parametrize(
    "save",
    [
        lambda file: np.save(file, ROWS),
        lambda file: np.savez(file, ROWS),
        lambda file: np.savez_compressed(file, X=X, y=Y),
        lambda file: np.savez(file, x_test=[[0]], y_test=[0], x_train=X, y_train=Y),
        lambda file: scipy.sparse.save_npz(file, scipy.sparse.csr_array(ROWS)),
        DATED.to_parquet,
        lambda file: DATED.to_excel(file, engine="openpyxl", startrow=2),
    ],
)
def test_files_are_told_by_content_and_damage_is_reported(tmp_path, save):
    path = tmp_path / "whole"
    with path.open("wb") as file:
        save(file)
    check(read_data(path))
    (tmp_path / "packed").write_bytes(gzip.compress(path.read_bytes()))
    check(read_data(tmp_path / "packed"))
    (tmp_path / "cut").write_bytes(path.read_bytes()[:-30])
    with pytest.raises(InputError, match="damaged or cut short"):
        read_data(tmp_path / "cut")


def test_the_callers_array_is_copied_and_hashed_by_value():
    mine = ROWS.copy()
    data = read_data(mine, targets="none")
    assert data.sha256 == read_data(ROWS.tolist(), targets="none").sha256
    mine[0, 0] = 9
    assert data.features[0, 0] == 1.234
    assert data.sha256 != read_data(mine, targets="none").sha256


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ([[1, 2], [3]], "row 2 differs in shape"),
        ([[1, 2], [None, 3]], "row 2, column 1.*empty"),
        (np.ma.masked_equal([[1, 2], [9, 3]], 9), "row 2, column 1"),
        (FRAME.assign(b=[1, None]), r"row 2, column 'b' \(round 2\)"),
        (scipy.sparse.csr_array([[1, 0, 1], [0, np.inf, 1]]), "row 2, column 2.*'inf'"),
        (scipy.sparse.coo_array((1, 10**12)), "more than the limit"),
        (np.broadcast_to(0.0, (10**7, 10**7)), "memory"),
        ((X, [1, 2, 3]), "one target for each row"),
        ([[1j, 2]], "complex"),
        ([], "no rows"),
        (None, "type NoneType"),
        ("sklearn:wein", "Did you mean 'wine'"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(InputError, match=message):
        read_data(source)


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{}, {}]))
    with pytest.raises(InputError, match="pickled objects"):
        read_data(tmp_path / "t.npy")


def test_unpacking_stops_at_the_memory_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "byte_limit", lambda: 10_000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"1,2\n" * 10_000))
    with pytest.raises(InputError, match="memory"):
        read_data(tmp_path / "t.gz")


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    for title, last in [("Good", 3), ("Bad", "#DIV/0!")]:
        sheet = book.create_sheet(title)
        for row in [["Title"], [], ["day", "a", "y"], [datetime.date(2024, 1, 1), 1.5, last]]:
            sheet.append(row)
    book.save(tmp_path / "t.xlsx")
    assert read_data(tmp_path / "t.xlsx").locate(0, 0) == "t.xlsx, sheet 'Good', row 4, column 'a'"
    with pytest.raises(InputError, match="sheet 'Bad', row 4, column 'y'"):
        read_data(tmp_path / "t.xlsx", sheet="Bad", target="y")
    with pytest.raises(InputError, match="Did you mean 'Good'"):
        read_data(tmp_path / "t.xlsx", sheet="god")


def test_bundled_sets():
    data, wine = read_data("sklearn:wine", targets="binary", positive="class_1"), load_wine()
    assert np.array_equal(data.features, wine.data)
    assert np.array_equal(data.targets > 0, wine.target == 1)
    assert data.names == tuple(wine.feature_names)


def test_bundled_sets_without_scikit_learn(monkeypatch):
    monkeypatch.setitem(sys.modules, "sklearn.datasets", None)
    with pytest.raises(InputError, match=r"\[datasets\]"):
        read_data("sklearn:iris", columns=[4, 2, 1])


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%m/%d/%Y", "%d.%m.%y", "%b %d, %Y", "%d-%b-%Y"])
def test_dates_that_run_backwards_get_a_warning(form):
    days = pd.date_range("2023-11-20", periods=500, freq="B").strftime(form)
    frame = pd.DataFrame({"day": days, "price": np.arange(500) % 7})
    assert read_data(frame, targets="none").warnings == ()
    mixed = frame.sample(frac=1, random_state=0)
    assert "out of order" in read_data(mixed, targets="none").warnings[0]
    assert list(read_data(mixed, targets="none", order="date").dates) == list(days)
    (warning,) = read_data(frame[::-1], targets="none").warnings
    assert f"run backwards, from {days[-1]} to {days[0]}" in warning


def test_what_pandas_keeps_of_a_spreadsheet_is_not_read_as_data(tmp_path):
    frame = pd.DataFrame({"a": [1, 2, 4, 7], "y": [3, 5, 1, 9], "Unnamed: 2": np.nan})
    frame.to_parquet(tmp_path / "table.parquet")
    for source in (frame, tmp_path / "table.parquet"):
        data = read_data(source, target="y")
        assert data.names == ("a",)
        assert "row 4 is the sum of the rows above it" in data.warnings[0]
