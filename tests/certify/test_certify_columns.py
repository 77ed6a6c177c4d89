"""A saved predictor matches columns by name, adds its intercept, and refuses what does not fit."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

import olsim

pytestmark = pytest.mark.filterwarnings("error")
RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 3))
Y = np.where(X @ [2, -1, 0] > 0.7, 1, -1)
TABLE = pd.DataFrame(X, columns=["age", "features", "spend"]).assign(label=Y)
WHOLE = np.column_stack([X, np.ones(200)])


def certified(out, file=TABLE, intercept=True, loss="hinge", learner="perceptron", **table):
    results = olsim.play(
        game={"kind": "convex", "loss": loss, "comparator": "none"},
        learners=[learner],
        adversaries=[{"kind": "replay", "file": file, "shuffle": True, "intercept": intercept}],
        certify={"methods": "o2b-select"} | table,
        compiled=False,
        out=out / "run",
    )
    return out / "run" / results.info["certificates"][0]["file"]


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return certified(tmp_path_factory.mktemp("columns"))


@pytest.mark.parametrize(
    "rows",
    [
        TABLE,
        TABLE.iloc[:, ::-1],
        TABLE.assign(note="text").rename(columns={"age": " age "}),
        pa.table(TABLE.iloc[:, ::-1]),
        TABLE.iloc[:, ::-1].to_records(),
        olsim.read_data(TABLE.iloc[:, ::-1], target="label"),
        TABLE.iloc[:, ::-1].to_dict("list"),
        TABLE.iloc[:, ::-1].to_dict("records"),
        [row for _, row in TABLE.iloc[:, 2::-1].iterrows()],
        list(TABLE.iloc[:, 2::-1].itertuples(index=False)),
        pd.DataFrame(X),
        X,
        X.tolist(),
        csr_array(X),
        WHOLE,
        csr_array(WHOLE),
    ],
    ids=lambda rows: type(rows).__name__,
)
def test_every_form_of_the_rows_gets_the_same_predictions(file, rows):
    predictor = olsim.load_predictor(file)
    assert (predictor.columns, predictor.intercept) == (("age", "features", "spend"), True)
    assert (predictor.predict(rows) == np.sign(WHOLE @ predictor.weights[0])).all()
    assert (predictor.predict(rows) != Y).mean() < 0.1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (TABLE.rename(columns={"age": "years"}), "lack 'age'. They have 'years'"),
        (TABLE[["age", "features", "spend", "age"]], "Several columns are called 'age'"),
        (TABLE.assign(age="old"), "'age' should hold only numbers"),
        (TABLE.assign(age=pd.Timestamp("2020-01-01")), "'age' should hold only numbers"),
        (TABLE.assign(age=np.nan), "only finite numbers"),
        (X[:, :2], "rows of 3 features.*It adds the intercept"),
        (TABLE.to_numpy(), "Column 4 could only be the intercept"),
        (csr_array(TABLE.to_numpy()), "Column 4 could only be the intercept"),
        ({"age": 1, "features": 2, "spend": 3}, "a list of rows"),
        ([{"age": 1, "features": 2, "spend": 3}, [1, 2, 3]], "a list of rows"),
    ],
)
def test_what_does_not_fit_is_refused(file, rows, message):
    with pytest.raises(olsim.InputError, match=message):
        olsim.load_predictor(file).predict(rows)


def test_a_predictor_trained_on_arrays_cannot_check_names(tmp_path):
    predictor = olsim.load_predictor(certified(tmp_path, (X, Y), intercept=False))
    expected = predictor.predict(X)
    with pytest.warns(UserWarning, match="taken by position"):
        assert (predictor.predict(TABLE.iloc[:, :3]) == expected).all()
    assert (predictor.predict(pd.DataFrame(X).iloc[:, ::-1]) == expected).all()


def test_numbers_are_names_too(tmp_path):
    backwards = pd.DataFrame(X).iloc[:, ::-1]
    predictor = olsim.load_predictor(certified(tmp_path, (backwards, Y)))
    assert (predictor.predict(pd.DataFrame(X)) == predictor.predict(X[:, ::-1])).all()


def test_a_predictor_that_replays_its_match_does_the_same(tmp_path):
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    file = certified(tmp_path, tmp_path / "rows.csv", loss="squared", learner="vaw", clip=4)
    predictor = olsim.load_predictor(file)
    assert not hasattr(predictor, "weights")
    assert predictor.predict(TABLE.iloc[:9, ::-1]) == pytest.approx(predictor.predict(WHOLE[:9]))


def test_files_of_the_first_release_still_predict(file, tmp_path):
    for saved in (Path(__file__).parents[1] / "project/format-1/predictors").iterdir():
        assert set(olsim.load_predictor(saved).predict(range(20), 0)) <= {0, 1}
    arrays = dict(np.load(io.BytesIO(file.read_bytes())))
    values = json.loads(arrays["olsim"].tobytes())
    del values["columns"], values["intercept"]
    arrays["olsim"] = np.frombuffer(json.dumps(values).encode(), np.uint8)
    np.savez(tmp_path / "old.npz", **arrays)
    expected = olsim.load_predictor(file).predict(X)
    assert (olsim.load_predictor(tmp_path / "old.npz").predict(WHOLE) == expected).all()


def test_a_test_file_with_other_names_is_warned_of(tmp_path):
    with pytest.warns(UserWarning, match="matched by position"):
        certified(tmp_path, TABLE[:100], test=TABLE[100:].rename(columns={"age": "years"}))


@pytest.mark.parametrize("loss", ["hinge", "squared"])
def test_a_test_file_may_have_its_target_in_another_place(tmp_path, loss):
    def risk(name, test):
        learner = "perceptron" if loss == "hinge" else "vaw"
        certified(tmp_path / name, TABLE[:100], loss=loss, learner=learner, test=test, clip=4)
        return olsim.load(tmp_path / name / "run").certificates.test_risk[0]

    assert risk("reversed", TABLE.iloc[100:, ::-1]) == risk("same", TABLE[100:]) < 0.6
