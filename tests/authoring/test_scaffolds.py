import json
import keyword
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from olsim.authoring import names
from olsim.cli import main

GAMES = ("classification", "experts", "convex", "guessing")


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
