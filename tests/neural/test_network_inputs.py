"""A network's duplicates, the names of its inputs, and its description."""

import json

import numpy as np
import pandas as pd
import pytest
from torch import nn

import olsim
from networks import certify

QUICK = {"prior": {"epochs": 5}, "posterior": {"epochs": 1}, "passes": 1}
CODE = {"posterior": {"kind": "compressed", "epochs": 20}}
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("method", [QUICK, CODE])
def test_a_saved_network_keeps_its_description_and_matches_columns(digits, tmp_path, method):
    frame = pd.DataFrame(digits[0][:400]).add_prefix("pixel ")
    labels, backwards = digits[1][:400], frame.iloc[300:, ::-1]
    test = backwards, labels[300:]
    certified = certify(nn.Linear(64, 10), frame[:300], labels[:300], test=test, **method)
    plain = {"test": (digits[0][300:400], labels[300:])} | method
    same = certify(nn.Linear(64, 10), digits[0][:300], labels[:300], **plain)
    assert certified.certificates == same.certificates
    certified.predictor.save(tmp_path / "saved")
    loaded = olsim.load_predictor(tmp_path / "saved", nn.Linear(64, 10))
    assert loaded.description == certified.certificates[0].predictor
    assert (loaded.predict(backwards, 0) == loaded.predict(digits[0][300:400], 0)).all()
    with pytest.raises(olsim.InputError, match="lack 'pixel 0'"):
        loaded.predict(frame.iloc[:, 1:])


def test_a_code_of_the_first_release_still_opens(digits, tmp_path):
    certified = certify(nn.Linear(64, 10), digits[0][:300], digits[1][:300], **CODE)
    certified.predictor.save(tmp_path / "new")
    line, _, code = (tmp_path / "new").read_bytes().partition(b"\n")
    checks = json.loads(line.removeprefix(b"olsim code 1 "))[:3]
    (tmp_path / "old").write_bytes(f"olsim code 1 {json.dumps(checks)}\n".encode() + code)
    loaded = olsim.load_predictor(tmp_path / "old", nn.Linear(64, 10))
    assert (loaded.predict(digits[0]) == certified.predictor.predict(digits[0])).all()


def test_test_images_that_were_trained_on_are_counted(digits):
    sample, test = ([part[rows] for part in digits] for rows in (slice(300), slice(270, 400)))
    with pytest.warns(UserWarning, match="30 of the 130 test examples repeat"):
        certify(nn.Linear(64, 10), *sample, test=test, **QUICK)
    declared = certify(nn.Linear(64, 10), *sample, test=test, duplicates="independent", **QUICK)
    assert "30 test examples" in declared.certificates[0].assumptions[1]


def test_a_scenario_can_leave_copies_out(digits, command, write):
    np.savez("twice.npz", x=digits[0][:100].repeat(2, 0), y=digits[1][:100].repeat(2))
    text = """
    data = { file = "twice.npz", distinct = true }
    model = "mlp"
    prior = "data-free"
    posterior = { epochs = 1 }
    """
    done = command("certify", write("s.toml", text), "--json", "--out", "run")
    assert (done.json["certificates"][0]["n"], done.json["warnings"]) == (100, [])
    assert "repeat an earlier one: 100." in olsim.load("run").info["notes"][0]
