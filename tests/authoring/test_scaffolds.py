import json
import keyword
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import olsim
from olsim.authoring import names
from olsim.cli import main

GAMES = ("classification", "experts", "convex", "guessing")
ROADS = Path(__file__).with_name("roads.py")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*words, status=0):
    done = CliRunner().invoke(main, words)
    assert done.exit_code == status, done.output
    return done


def new(*words):
    return json.loads(run("new", *words, "--json").stdout)


def python(*words):
    done = subprocess.run([sys.executable, "-m", *words], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def lint():
    pytest.importorskip("ruff")
    python("ruff", "check", "--isolated", "--extend-select", "E,F,I,N,B", ".")
    python("ruff", "format", "--isolated", "--check", ".")


@pytest.mark.parametrize("role", ["learner", "adversary"])
@pytest.mark.parametrize("game", GAMES)
def test_a_new_plugin_passes_its_checks_and_plays(game, role):
    made = new(role, "mine", "--game", game)
    assert made["files"] == ["mine.py", "mine.toml", "test_mine.py"]
    checking, playing, _ = (shlex.split(command)[1:] for command in made["next"])
    (plugin,) = json.loads(run(*checking, "--json").stdout)["plugins"]
    skipped = {name for name, result in plugin["checks"].items() if result["status"] != "passed"}
    assert skipped <= {"sparse", "behaviour"}
    mine, _ = json.loads(run(*playing, "--no-compile", "--json").stdout)["matches"]
    assert mine[role] == "mine"
    side = "guarantees" if role == "learner" else "lower_bounds"
    assert [claim["verdict"] for claim in mine[side]] == ["held"]
    lint()


def test_the_new_test_passes_even_under_the_name_of_a_library():
    made = new("learner", "numpy")
    assert "2 passed" in python(*shlex.split(made["next"][-1]), "-q")


@pytest.mark.parametrize(
    ("name", "kind", "module"),
    [
        ("my-hedge", "my-hedge", "my_hedge"),
        ("My Hedge", "my-hedge", "my_hedge"),
        ("MyHedge.py", "my-hedge", "my_hedge"),
        ("hedge", "my-hedge", "my_hedge"),
        ("Érdős 2", "erdos-2", "erdos_2"),
        ("class", "class", "class_learner"),
        ("None", "none", "none"),
        ("numpy", "numpy", "numpy_learner"),
        ("random", "random", "random_learner"),
        ("olsim", "olsim", "olsim_learner"),
        ("2nd order", "2nd-order", "learner_2nd_order_plugin"),
        ("test", "test", "learner_test_plugin"),
        ("x" * names.LONGEST, "x" * names.LONGEST, "x" * names.LONGEST),
    ],
)
def test_awkward_names(name, kind, module):
    made = new("learner", name)
    assert (made["kind"], made["files"][0]) == (kind, f"{module}.py")
    assert kind in run("list", kind, "--plugin", f"{module}.py").stdout
    lint()


@given(st.from_regex(r"[A-Za-z0-9][A-Za-z0-9 _-]{0,12}", fullmatch=True))
def test_any_plain_name_gives_identifiers(name):
    kind = names.kind_from(name, ())
    for made in (names.module_from(kind, "learner", Path()), names.class_from(kind, "learner")):
        assert made.isidentifier()
        assert not keyword.iskeyword(made)


@pytest.mark.parametrize("name", ["", "../up", 'a"b', "学習", "x" * 99])
def test_a_bad_name_is_refused(name):
    assert "name" in run("new", "learner", name, status=2).stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    ("taken", "flags"), [("mine.py", []), ("test_mine.py", []), ("olsim-mine", ["--package"])]
)
def test_nothing_is_overwritten(taken, flags, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    Path(taken).write_text("precious")
    assert f"{taken} already exists" in run("new", "learner", "mine", *flags, status=2).stderr
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(taken, "precious")]


def test_a_package_plays_before_it_is_installed(monkeypatch):
    made = new("adversary", "My Foe", "--package")
    assert made["next"][0] == "cd olsim-my-foe"
    monkeypatch.chdir("olsim-my-foe")
    run("play", "scenario.toml", "--no-compile")
    lint()


def not_passed(*words):
    """The checks that did not pass, by plugin."""
    plugins = json.loads(run("check", *words, "--json").stdout)["plugins"]
    return {
        plugin["kind"]: {name for name, c in plugin["checks"].items() if c["status"] != "passed"}
        for plugin in plugins
    }


def test_a_new_game_passes_its_checks_and_plays_compiled():
    made = new("game", "shop")
    assert made["files"] == ["shop.py", "shop.toml", "test_shop.py"]
    assert not_passed("shop.py") == {
        "shop": set(),
        "shop-fixed": {"guarantees"},
        "shop-leader": set(),
        "shop-coins": {"guarantees"},
    }
    played = json.loads(
        run("play", "shop.toml", "--set", "record=all", "--out=run", "--json").stdout
    )
    leader, fixed = played["matches"]
    assert (leader["mode"], leader["guarantees"][0]["verdict"]) == ("compiled", "held")
    # The fixed seller stocks 5 of 10. A spare item costs half of what a missing one does.
    demand = olsim.load("run").decisions.query("match == 2").demand.to_numpy()
    losses = [np.where(demand > s, demand - s, (s - demand) / 2).sum() / 10 for s in range(11)]
    assert (fixed["loss"], fixed["comparator_loss"]) == pytest.approx((losses[5], min(losses)))
    lint()


@pytest.mark.parametrize("name", ["seller", "any", "2 shops", "x" * names.LONGEST])
def test_a_new_game_plays_under_an_awkward_name(name):
    run(*shlex.split(new("game", name)["next"][1])[1:], "--no-compile")
    lint()


def test_a_new_game_as_a_package(monkeypatch):
    new("game", "shop", "--package")
    monkeypatch.chdir("olsim-shop")
    run("play", "scenario.toml", "--no-compile")
    assert "$" not in "".join(path.read_text() for path in Path().glob("*.*"))


@pytest.mark.parametrize("role", ["learner", "adversary"])
def test_a_new_player_for_a_game_in_a_file(role):
    shutil.copy(ROADS, "roads.py")
    made = new(role, "mine", "--game", "roads", "--plugin", "roads.py")
    checking, playing, _ = (shlex.split(command)[1:] for command in made["next"])
    assert not_passed(checking[1])["mine"] <= {"guarantees", "behaviour"}
    matches = json.loads(run(*playing, "--no-compile", "--json").stdout)["matches"]
    peer = {"learner": "explorer", "adversary": "rush-hour"}[role]
    assert [match[role] for match in matches] == ["mine", peer]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("learner mine --game shop --plugin shop.py", "Give it the hook templates()"),
        ("learner mine --game expert", "There is no game 'expert'. Did you mean 'experts'?"),
        ("learner mine --game hedge", "For a game in a file, add --plugin FILE."),
        ("learner mine --game roads --plugin far/roads.py", "must lie in this folder"),
        ("learner mine --game roads --plugin far/roads.py --package", "Install the roads game"),
        ("game mine --game experts", "not a new game"),
    ],
)
def test_a_game_that_cannot_be_used_is_refused(words, message):
    new("game", "shop")
    Path("far").mkdir()
    shutil.copy(ROADS, "far/roads.py")
    assert message in run("new", *words.split(), status=2).stderr
    assert not list(Path().glob("*mine*"))


SELLER = """
import numpy as np
import olsim

class Erratic(olsim.Learner):
    kind, plays = "erratic", "shop"
    check_skips = {"compiles": "it is quicker"}
    def predict(self):
        return np.random.default_rng().integers(0, 2)
    def update(self, losses):
        pass
"""


def test_a_player_is_checked_in_a_game_from_another_file():
    new("game", "shop")
    Path("erratic.py").write_text(SELLER)
    assert "--plugin FILE" in run("check", "erratic.py", status=2).stderr
    done = run("check", "erratic.py", "--plugin", "shop.py", status=1)
    assert "FAILED  seed" in done.stdout
    assert "against 'shop-coins'" in " ".join(done.stdout.split())


def test_a_game_with_no_adversary_names_the_hook_that_would_give_one():
    new("game", "shop")
    Path("shop.py").write_text(Path("shop.py").read_text().partition("class Coins")[0])
    assert "has no adversary to play with" in (said := run("check", "shop.py", status=2).stderr)
    assert "moves()" in said
    assert "--plugin FILE" in said


def test_a_games_replaying_adversary_needs_no_file_to_be_checked():
    game = (Path(__file__).parent / "roads.py").read_text()
    game = game.replace('check_with: ClassVar = {"file"', 'unused: ClassVar = {"file"')
    excused = "\nRoads.check_skips = Explorer.check_skips = RushHour.check_skips = "
    Path("roads.py").write_text(game + excused + '{"compiles": "not tested here"}\n')
    said = run("check", "roads.py").stdout
    assert ("roads: game" in said, "logged" in said.replace("'logged'", "")) == (True, False)
