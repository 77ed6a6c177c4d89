"""Generated packages, installed into a fresh environment that borrows this one's libraries."""

import json
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest

import olsim
from olsim.authoring.scaffold import scaffold
from runs import assert_same

SCENARIO = """
rounds = 10
game = { kind = "experts", experts = 2 }
learner = [{ kind = "%s" }]
adversary = [{ kind = "greedy" }]
"""


ROADS_PROJECT = """
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"

[project]
name = "road-games"
version = "1.0"

[project.entry-points.olsim]
roads = "road_games"
"""
ROADS_SCENARIO = """
rounds = 2000
repeats = 2
game = { kind = "roads" }
learner = [{ kind = "explorer" }]
adversary = [{ kind = "rush-hour" }]
sweep = { "game.roads" = [2, 5], "learner.chance" = [0.0, 0.2] }
"""
INTERRUPTED_AND_RESUMED = """
import olsim

class CtrlC:
    @olsim.hookimpl
    def olsim_match_started(self, match):
        if match.number == 6:
            raise KeyboardInterrupt

class Log:
    @olsim.hookimpl
    def olsim_match_started(self, match):
        print(match.number)

try:
    olsim.play("roads.toml", out="resumed", observers=[CtrlC()])
except KeyboardInterrupt:
    pass
olsim.play("roads.toml", out="resumed", resume=True, observers=[Log()])
"""


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Has the game 'roads', and the learners 'good', 'bad' that does not import, and two 'twin'."""
    home = tmp_path_factory.mktemp("installed")
    (home / "olsim-roads" / "src" / "road_games").mkdir(parents=True)
    (home / "olsim-roads" / "pyproject.toml").write_text(ROADS_PROJECT)
    source = Path(__file__).with_name("roads.py")
    shutil.copy(source, home / "olsim-roads" / "src" / "road_games" / "__init__.py")
    venv.create(home / "env", symlinks=os.name != "nt")
    libraries = sysconfig.get_path("purelib", "venv", vars={"base": home / "env"})
    with open(os.path.join(libraries, "borrowed.pth"), "w") as file:
        file.writelines(f"import site; site.addsitedir({p!r})\n" for p in site.getsitepackages())
    for name in ("good", "bad", "left", "right"):
        scaffold("learner", name, "experts", home, package=True)
        source = home / f"olsim-{name}" / "src" / f"olsim_{name}" / "__init__.py"
        text = source.read_text()
        if name == "bad":
            source.write_text(f"import not_installed\n{text}")
        elif name != "good":
            source.write_text(text.replace(f'kind = "{name}"', 'kind = "twin"'))
    flags = ["--no-deps", "--no-build-isolation", "--no-index", "--disable-pip-version-check"]
    done = python(home, "pip", "install", *flags, *home.glob("olsim-*"))
    assert done.returncode == 0, done.stdout + done.stderr
    return home


def python(home, *words):
    scripts = sysconfig.get_path("scripts", "venv", vars={"base": home / "env"})
    program = os.path.join(scripts, os.path.basename(sys.executable))
    return subprocess.run([program, "-m", *words], cwd=home, capture_output=True, text=True)


def play(home, kind):
    (home / "by-name.toml").write_text(SCENARIO % kind)
    return python(home, "olsim", "play", "by-name.toml", "--no-compile", "--json")


def test_it_plays_by_name_and_one_that_does_not_import_is_reported(home):
    done = play(home, "good")
    assert done.returncode == 0, done.stderr
    (match,) = json.loads(done.stdout)["matches"]
    assert (match["learner"], match["guarantees"][0]["verdict"]) == ("good", "held")
    assert "'olsim_bad' does not import" in done.stderr
    assert "No module named 'not_installed'" in done.stderr


def test_its_own_scenario_still_plays_once_it_is_installed(home):
    done = python(home, "olsim", "play", "olsim-good/scenario.toml", "--no-compile")
    assert done.returncode == 0, done.stderr


def test_two_plugins_with_one_name_are_an_error_that_names_both(home):
    done = play(home, "twin")
    assert done.returncode == 2
    assert "Two plugins are called 'twin'" in done.stderr
    assert "olsim_left" in done.stderr
    assert "olsim_right" in done.stderr


def run(home, *words):
    done = python(home, "olsim", *words, "--json")
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def swept(home):
    """The matches of a sweep of the installed game, on two workers."""
    (home / "roads.toml").write_text(ROADS_SCENARIO)
    return run(home, "play", "roads.toml", "--workers", "2", "--out", "swept")["matches"]


def test_an_installed_game_is_compiled_and_swept_on_two_workers(home, swept):
    assert [(m["status"], m["mode"]) for m in swept] == [("done", "compiled")] * 8
    for match in swept:
        # The best road is the first, and each jam costs 1.
        chance = 1 / (match["sweep"]["game.roads"] + 1)
        assert match["comparator_loss"] == pytest.approx(2000 * chance, abs=90)
        assert match["loss"] == match["measures"]["jams"]


def test_an_installed_game_is_resumed(home, swept):
    (home / "resuming.py").write_text(INTERRUPTED_AND_RESUMED)
    done = python(home, "resuming")
    assert done.stdout.split() == ["6", "7", "8"], done.stderr
    assert_same(olsim.load(home / "resumed"), olsim.load(home / "swept"))


def test_an_installed_game_is_checked_and_gives_new_players(home):
    (game,) = run(home, "check", "roads")["plugins"]
    assert {check["status"] for check in game["checks"].values()} == {"passed"}
    run(home, "new", "learner", "switcher", "--game", "roads", "--package")
    assert '"road-games"]' in (home / "olsim-switcher" / "pyproject.toml").read_text()
    played = run(home, "play", "olsim-switcher/scenario.toml", "--no-compile")["matches"]
    assert [match["learner"] for match in played] == ["switcher", "explorer"]


def test_its_saved_run_is_reported_and_opens_where_the_game_is_not_installed(home, swept, command):
    run(home, "report", "swept", "--out", "with", "--tables", "csv")
    assert "There is no plugin 'roads'" in command("list", "roads").stderr
    assert list(olsim.load(home / "swept").matches.regret) == [m["regret"] for m in swept]
    assert command("report", home / "swept", "--out", "without", "--tables", "csv").exit_code == 0
    assert "explorer" in Path("without/report.html").read_text("utf-8")
    tables = [
        {path.name: path.read_bytes() for path in (folder / "tables").iterdir()}
        for folder in (home / "with", Path("without"))
    ]
    assert tables[0]
    assert tables[0] == tables[1]
