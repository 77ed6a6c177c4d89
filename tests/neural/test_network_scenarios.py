"""Scenarios with a [model] table, and the files that they read."""

import gzip
import json
import re
import struct
import urllib.error
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import sklearn.datasets
from click.testing import CliRunner

import olsim
from olsim.certify.neural import certify_document
from olsim.certify.neural.data.images import read_images
from olsim.certify.neural.progress import Progress
from olsim.cli import main
from olsim.scenario import Document
from olsim.storage.folder import RunFolder
from olsim.storage.run import save

SCENARIOS = Path(__file__).parents[2] / "scenarios"
SHORT = ["prior.epochs=1", "posterior.epochs=1", "certify.passes=1"]


def run(name, out, *changes):
    document, claimed = Document.read(SCENARIOS / f"{name}.toml").override(changes), []

    def claim():
        claimed.append(RunFolder.create(out))
        return claimed[0]

    results = certify_document(document, "cpu", claim)
    with claimed[0] as folder:
        save(results, folder)
    return olsim.load(out).info


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


@pytest.fixture
def images(digits):
    return (digits[0][:300] * 240).astype(np.uint8).reshape(-1, 8, 8), digits[1][:300].astype("u1")


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    failure = urllib.error.URLError("Name or service not known")
    fetch = mock.create_autospec(sklearn.datasets.fetch_openml, side_effect=failure)
    monkeypatch.setattr(sklearn.datasets, "fetch_openml", fetch)


def test_the_digits_scenario_runs_by_the_command(tmp_path, digits, monkeypatch):
    monkeypatch.setattr(Progress, "patience", 0)
    scenario, out = str(SCENARIOS / "digits-network.toml"), tmp_path / "run"
    result = CliRunner().invoke(main, ["certify", scenario, "--json", "--out", str(out)])
    assert result.exit_code == 0, result.output
    assert "Training the prior: " in result.stderr
    gibbs, test_set = json.loads(result.stdout)["certificates"]
    assert (gibbs["theorem"], test_set["theorem"]) == ("kl", "test-set")
    assert gibbs["n"] == test_set["n"] == 750
    assert gibbs["test_risk"] < test_set["bound"] < gibbs["bound"] < 0.12
    assert (gibbs["best"], test_set["best"]) == (False, True)
    assert (out / "report.html").exists()
    for path in (out, out / "prior.npz"):
        assert (olsim.load_predictor(path).predict(digits[0]) != digits[1]).mean() < 0.06
    (out / "posterior.npz").write_bytes((out / "prior.npz").read_bytes())
    with pytest.raises(olsim.InputError, match="has changed since it was saved"):
        olsim.load_predictor(out)


def test_a_saved_run_is_certified_again_and_a_second_try_is_called_one(tmp_path):
    first = run("digits-network", tmp_path / "run", *SHORT)

    def again(*flags):
        out = ["--json", "--out", str(tmp_path / "again"), "--overwrite", "--device", "cpu"]
        return CliRunner().invoke(main, ["certify", str(tmp_path / "run"), *out, *flags])

    same = json.loads(again().stdout)
    assert [c["bound"] for c in same["certificates"]] == [c["bound"] for c in first["certificates"]]
    assert not olsim.load(tmp_path / "again").info["warnings"]
    assert "second try" in again("--set", "seed=1").stderr
    if pytest.importorskip("torch").cuda.is_available():
        assert "second try" in again("--device", "cuda").stderr


def test_copied_examples_are_named_on_stderr_and_in_the_certificate(tmp_path, images):
    np.savez(tmp_path / "twice.npz", x=images[0].repeat(2, 0), y=images[1].repeat(2))
    flags = [f"--set={change}" for change in (f"data.file={tmp_path}/twice.npz", *SHORT)]
    flags += ["--json", "--out", str(tmp_path / "run")]
    result = CliRunner().invoke(main, ["certify", str(SCENARIOS / "digits-network.toml"), *flags])
    assert "300 of the 600 examples repeat an earlier one" in result.stderr
    assert (
        "300 examples that repeat" in json.loads(result.stdout)["certificates"][0]["assumptions"][1]
    )


def test_play_points_to_certify():
    with pytest.raises(olsim.InputError, match=r"mnist.toml, line \d+: .*`olsim certify`"):
        olsim.play(SCENARIOS / "mnist.toml")


@pytest.mark.parametrize(
    ("name", "kind", "n"),
    [("mnist", "cnn", 90), ("mnist-data-free", "edges", 200), ("mnist-compression", "cnn", 200)],
)
def test_the_mnist_scenarios_fetch_from_openml(tmp_path, images, name, kind, n):
    def fetch(*, name, version, **keys):
        assert (name, version) == ("mnist_784", 1)
        return images[0].reshape(300, 64).astype(np.int64), images[1].astype(str).astype(object)

    sklearn.datasets.fetch_openml.side_effect = fetch
    info = run(name, tmp_path, "data.rows=200", f"model.kind={kind}", *SHORT)
    first = info["certificates"][0]
    assert (first["n"], info["inputs"][0]["source"]) == (n, "openml:mnist_784")
    assert {c["delta"] for c in info["certificates"]} == {0.035}
    error = (
        olsim.load_predictor(tmp_path).predict(images[0][200:], rng=0) != images[1][200:]
    ).mean()
    assert error == pytest.approx(first["test_risk"], abs=0 if "compression" in name else 0.2)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([], r"mnist.toml, line 6: .* If you are offline, .* --set data.file=PATH"),
        (["model.kind=rnn"], "--set model.kind=rnn: 'kind' should be 'mlp', 'cnn' or 'edges'"),
        (["rounds=5"], "has no key 'rounds'"),
        (["prior=3"], "'prior' should be a table"),
        (["data.labels=labels"], "has labels of its own"),
        (["data.file=3"], "should be a path"),
        (["data.file=missing.npz"], "There is no file"),
        (["data.file=sklearn:digits", "model.classes=5"], "label 9 .* Raise model.classes"),
        (["data.file=sklearn:digits", "model.kernel=9"], "does not fit in images of 8 by 8"),
        (["data.file=sklearn:digits", "model.hidden=[16000,16000]"], "Narrow it"),
        (["data.file=sklearn:iris", "data.rows=100"], "no i.i.d. sample. Set shuffle = true"),
    ],
)
def test_bad_scenarios_are_refused_before_a_folder_is_made(tmp_path, changes, message):
    with pytest.raises(olsim.InputError, match=message):
        run("mnist", tmp_path / "run", *changes)
    assert not (tmp_path / "run").exists()


def test_idx_and_npz_files_give_the_same_certificates(tmp_path, images):
    (pixels, labels), folder = images, tmp_path / "idx"
    folder.mkdir()
    for part, rows in (("train", slice(200)), ("t10k", slice(200, None))):
        (folder / f"{part}-images-idx3-ubyte.gz").write_bytes(gzip.compress(idx(pixels[rows])))
        (folder / f"{part}-labels-idx1-ubyte").write_bytes(idx(labels[rows]))
    (tmp_path / "a").write_bytes(idx(pixels[:200]))
    (tmp_path / "b").write_bytes(idx(labels[:200]))
    arrays = {"x_test": pixels[200:], "y_test": labels[200:]}
    np.savez(tmp_path / "all.npz", x_train=pixels[:200], y_train=labels[:200], **arrays)
    sources = [
        [f"data.file={folder}"],
        [f"data.file={tmp_path}/all.npz"],
        [f"data.file={tmp_path}/a", f"data.labels={tmp_path}/b", f"certify.test={folder}"],
    ]
    found = [run("mnist", tmp_path / str(i), *s, *SHORT) for i, s in enumerate(sources)]
    assert found[0]["certificates"] == found[1]["certificates"] == found[2]["certificates"]
    assert found[0]["certificates"][0]["test_risk"] is not None
    assert len(found[0]["inputs"]) == 4


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda f, x: f.write(idx(x)[:-1]), "damaged or cut short"),
        (lambda f, x: f.write(idx(x)[:6]), "damaged or cut short"),
        (lambda f, x: f.write(idx(x)), "--set data.labels=PATH"),
        (lambda f, x: f.write(idx(x[:, 0, 0])), "holds labels, not images"),
        (lambda f, x: f.write(b"1,2,3\n"), "neither IDX nor .npz"),
        (lambda f, x: f.write(b"PK\x03\x04"), "damaged or cut short"),
        (lambda f, x: np.savez(f, pictures=x), "or x and y. It has: pictures."),
        (lambda f, x: np.savez(f, x=x.astype(object), y=x), "pickled objects"),
    ],
)
def test_bad_files_are_refused(tmp_path, images, write, message):
    with (tmp_path / "file").open("wb") as file:
        write(file, images[0])
    with pytest.raises(olsim.InputError, match=re.escape(message)):
        read_images(tmp_path / "file")
