"""LIBSVM files, against scikit-learn's reader and values written by hand."""

import io
import itertools

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from olsim.data import read_data
from olsim.data.formats import libsvm
from olsim.errors import InputError


@pytest.fixture(params=["small", "large"])
def read(request, tmp_path, monkeypatch):
    """Reads the given text, by the route of small files and by that of large ones."""
    if request.param == "large":
        monkeypatch.setattr(libsvm, "LARGE", 0)
        monkeypatch.setattr(libsvm, "BLOCK", 16)
    folders = itertools.count()

    def read(text, **options):
        path = tmp_path / str(next(folders)) / "t.svm"
        path.parent.mkdir()
        path.write_bytes(text.encode())
        return read_data(path, **options)

    return read


def test_comments_blank_lines_and_spacing(read):
    data = read("+1 1:2 # first\r\n\r\n-1  2:3 \r\n", targets="binary")
    assert isinstance(data.features, scipy.sparse.csr_array)
    assert data.features.toarray().tolist() == [[2, 0], [0, 3]]
    assert data.targets.tolist() == [1, -1]
    assert data.locate(1, 1) == "t.svm, line 3, index 2"


def test_a_row_is_the_same_vector_in_any_file(read):
    train = read("1 1:5 2:7\n-1 0:3\n")
    assert train.features.toarray().tolist() == [[5, 7, 0], [0, 0, 3]]
    assert train.locate(1, 2) == "t.svm, line 2, index 0"
    assert read("1 1:5 2:7\n").features.toarray().tolist() == [[5, 7]]
    alike = {"width": 3, "index_zero": train.index_zero}
    assert read("1 1:5 2:7\n", **alike).features.toarray().tolist() == [[5, 7, 0]]
    with pytest.raises(InputError, match="line 1: index 3 does not fit"):
        read("1 3:1\n", **alike)
    with pytest.raises(InputError, match="line 2: index 0 has no column"):
        read("1 1:1\n1 0:1\n", width=3, index_zero=False)


def test_unsorted_pairs_query_ids_empty_rows_and_chosen_columns(read):
    text = "2.5 qid:7 3:1 1:4\n-1\n0\t2:1e-3\n"
    data = read(text)
    assert data.features.indices.tolist() == [0, 2, 1]
    assert data.features.toarray().tolist() == [[4, 0, 1], [0, 0, 0], [0, 0.001, 0]]
    assert data.targets.tolist() == [2.5, -1, 0]
    assert read(text, columns=[3, 1]).features.toarray().tolist() == [[1, 4], [0, 0], [0, 0]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 1:abc", "line 9, index 1: 'abc' is not a finite number"),
        ("1 1:nan", "line 9, index 1"),
        ("1 1:1e999", "line 9, index 1"),
        ("1 1:0,5", "line 9, index 1"),
        ("1 1: 2", "line 9, index 1"),
        ("1 1:2:3", "line 9, index 1"),
        ("1 1 2", "line 9: '1' is not a pair"),
        ("1 -1:2", "line 9: '-1:2' is not a pair"),
        ("1 0x1:2", "line 9: '0x1:2' is not a pair"),
        ("1 1.5:2", "line 9: '1.5:2' is not a pair"),
        ("1:2 2:3", "line 9: '1:2' is not one label"),
        ("1,2 2:3", "line 9: '1,2' is not one label"),
        ("nan 1:2", "line 9, column 'label'"),
        ("1 2:1 1:1 2:3", "line 9: index 2 is given twice"),
        ("1 1000000000000:1", "line 9: 1,000,000,000,000 features are more than the limit"),
    ],
)
def test_a_bad_line_is_named(read, line, message):
    with pytest.raises(InputError, match=message):
        read("1 1:1 2:1\n" * 8 + line)


def test_a_bad_value_in_the_only_line(read):
    with pytest.raises(InputError, match=r"t\.svm, line 1, index 1"):
        read("1 1:abc\n")


def test_wide_files_stay_sparse(read):
    data = read("1 50000000:2\n")
    assert (data.features.shape, data.features.nnz, data.names) == ((1, 50_000_000), 1, ())


@given(arrays(float, (5, 4), elements=st.just(0.0) | st.floats(-1e300, 1e300)))
def test_random_files_agree_with_scikit_learn(read, values):
    values[0, -1] = 1
    file = io.BytesIO()
    dump_svmlight_file(values[:, 1:], values[:, 0], file, zero_based=False, comment="made up")
    data = read(file.getvalue().decode())
    features, targets = load_svmlight_file(io.BytesIO(file.getvalue()), zero_based=False)
    assert np.array_equal(data.features.toarray(), features.toarray())
    assert np.array_equal(data.targets, targets)


@pytest.mark.parametrize(
    ("name", "width"),
    [("heart_scale", 13), ("agaricus.txt.train", 126), ("agaricus.txt.test", 126)],
)
def test_public_files_agree_with_scikit_learn(public_data, name, width):
    features, targets = load_svmlight_file(public_data / name, zero_based=False, n_features=width)
    data = read_data(public_data / name, targets="binary")
    assert np.array_equal(data.features.toarray(), features.toarray())
    assert np.array_equal(data.targets, np.where(targets > 0, 1, -1))
