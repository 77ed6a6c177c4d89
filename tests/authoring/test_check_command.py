import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import olsim
from olsim.cli import main

PLUGIN = """
import numpy as np
import olsim

print("imported")

class Fixed(olsim.ExpertsLearner):
    kind = "fixed"
    check_skips = {"compiles": "it is quicker"}
    file: olsim.DataSource

    def start(self, game):
        self.weights = olsim.read_data(self.file, targets="none").features[0]
        if game.experts != len(self.weights):
            raise olsim.InputError("It needs a weight for each expert.")

    def predict(self):
        return self.weights

    def update(self, losses):
        pass
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("own").mkdir()
    Path("own/fixed.py").write_text(PLUGIN)
    Path("own/three.csv").write_text("0.25,0.25,0.5\n")


def check(*words):
    return CliRunner().invoke(main, ["check", *words])


def extend(text):
    Path("own/fixed.py").write_text(PLUGIN + text)


def test_settings_give_parameters_and_the_game():
    done = check("own/fixed.py", "--set", "file=own/three.csv", "--set", "game.experts=3", "--json")
    assert done.exit_code == 0, done.output
    (plugin,) = json.loads(done.stdout)["plugins"]
    assert plugin["checks"]["plays"]["status"] == "passed"
    assert "experts = 3" in plugin["speed"]["match"]
    assert "imported" in done.stderr


def test_a_declared_example_names_files_beside_the_plugin():
    extend('    check_with = {"file": "three.csv", "game": {"experts": 3}}\n')
    done = check("own/fixed.py")
    assert done.exit_code == 0, done.output
    assert "rounds per second, uncompiled" in done.stdout


def test_a_failed_check_exits_1():
    Path("heavy.csv").write_text("0.75,0.75\n")
    done = check("own/fixed.py", "--set", "file=heavy.csv")
    assert done.exit_code == 1
    assert "weights that sum to 1.5, not 1" in " ".join(done.stdout.split())
    assert "To mend:" in done.stdout


def test_a_plugin_that_cannot_play_is_skipped_beside_one_that_can():
    extend("\nclass Given(Fixed):\n    kind = 'given'\n    check_with = {'file': [[0.5, 0.5]]}\n")
    with pytest.warns(UserWarning, match="'fixed' needs the parameter 'file'"):
        fixed, given = olsim.check("own/fixed.py").plugins
    assert {result.status for result in fixed.checks.values()} == {"skipped"}
    assert given.checks["plays"].status == "passed"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["own/fixed.py"], "'fixed' needs the parameter 'file'"),
        (["own/fixed.py", "--set", "file=own/three.csv"], "It needs a weight for each expert"),
        (["own/fixed.py", "--set", "fille=1"], "Did you mean 'file'?"),
        (["own/fixed.py", "--set", "file"], "--set needs KEY=VALUE"),
        (["hedge", "--set", "eta=-1"], "'eta' should be greater than 0"),
        (["hedge", "--set", "game=convex"], "plays the experts game, not 'convex'"),
        (["hedge", "--set", "game.expert=2"], "Did you mean 'experts'?"),
        (["doubling", "--set", "learner=hedgee"], "There is no learner 'hedgee'"),
        (["hedeg"], "Did you mean 'hedge'?"),
        (["hinge"], "gives no game, learner or adversary"),
        (["missing.py"], "missing.py does not exist"),
        (["own/three.csv"], "is not a Python file"),
    ],
)
def test_bad_input_exits_2(words, message):
    done = check(*words)
    assert done.exit_code == 2
    assert message in done.stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("    check_with = 3", "'check_with' of Fixed should be a dict"),
        ("    check_skips = ['seed']", "'check_skips' of Fixed should be a dict"),
        ("    check_skips = {'sead': 'why not'}", "Did you mean 'seed'?"),
        ("def (", "fixed.py, line 22"),
    ],
)
def test_a_bad_declaration_exits_2(line, message):
    extend(line + "\n")
    done = check("own/fixed.py", "--set", "file=own/three.csv", "--set", "game.experts=3")
    assert done.exit_code == 2
    assert message in done.stderr


def test_a_kind_that_is_not_installed_leads_to_its_file(monkeypatch):
    monkeypatch.chdir("own")
    assert "name it: fixed.py" in check("fixed").stderr


def test_only_games_and_players_can_be_checked():
    with pytest.raises(olsim.InputError, match="Only a game, a learner or an adversary"):
        olsim.check(olsim.Loss)
