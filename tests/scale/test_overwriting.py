"""A run that is being replaced opens until the new one is whole, however that one is stopped."""

import errno
import os
import shutil
from pathlib import Path

import pytest

import olsim
from olsim.storage import atomic
from runs import assert_same

OLD = """
rounds = 30
export = true
game = "experts"
learner = ["hedge"]
adversary = [{ kind = "bernoulli", means = [0.2, 0.6] }]
certify = { methods = ["o2b"] }
"""
NEW = """
rounds = 8
repeats = 2
game = "experts"
learner = [{ kind = "ftl" }]
adversary = [{ kind = "bernoulli", means = [0.5, 0.4] }]
"""
FAILING = """
import olsim

class Failing(olsim.ExpertsLearner):
    kind = "failing"

    def predict(self):
        return 1 / 0

    def update(self, losses):
        pass
"""
COMMANDS = {
    "play": ("play", "new.toml", "--no-compile"),
    "attack": ("attack", "new.toml", "--no-compile", "--budget", "3", "--set", "game.experts=2"),
    "certify": ("certify", "new.toml", "--set", 'certify.methods=["o2b"]'),
}
OVER = ("--out", "run", "--overwrite")


def contents(folder="run"):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and file.name != ".lock")
    return {file.relative_to(folder).as_posix(): file.read_bytes() for file in files}


@pytest.fixture
def old(write, monkeypatch):
    monkeypatch.setattr("olsim.report.renderers.page.render", lambda r: r.summary.info["title"])
    write("new.toml", NEW)
    olsim.play(write("old.toml", OLD), out="run", compiled=False)
    write("run/notes.txt", "mine")
    return contents()


class Killed(BaseException):
    """Nothing reaches the disk after it, as after `kill -9`."""


def stop_at(step, patch, error):
    """From this change to the disk on, each one raises."""
    steps = iter(range(step))

    def guarded(real):
        def change(*arguments, **keys):
            if next(steps, None) is None:
                raise error
            return real(*arguments, **keys)

        return change

    for name in ("replace", "unlink", "rmdir") if isinstance(error, Killed) else ("fsync",):
        patch.setattr(os, name, guarded(getattr(os, name)))


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("name", "error", "stride"),
    [
        ("play", Killed(), 1),
        ("attack", Killed(), 5),
        ("certify", Killed(), 5),
        *((name, OSError(errno.ENOSPC, "No space left on device"), 3) for name in COMMANDS),
    ],
)
def test_the_old_run_or_the_new_opens_wherever_the_command_stops(
    name, error, stride, old, command, monkeypatch
):
    monkeypatch.setattr("filelock.FileLock", lambda *_, **__: NoLock())
    shutil.copytree("run", "kept")
    assert command(*COMMANDS[name], "--out", "new").exit_code == 0
    runs, seen = {"old": olsim.load("kept"), "new": olsim.load("new")}, []
    for step in range(0, 100, stride):
        shutil.rmtree("run")
        shutil.copytree("kept", "run")
        with monkeypatch.context() as patch:
            stop_at(step, patch, error)
            try:
                status = command(*COMMANDS[name], *OVER).exit_code
            except Killed:
                status = None
        found = olsim.load("run")
        seen.append(found.info["title"])
        assert_same(found, runs[seen[-1]])
        for certificate in found.info["certificates"]:
            predictor = olsim.load_predictor(Path("run", certificate["file"]))
            assert predictor.description == certificate["predictor"]
        if seen[-1] == "old":
            assert contents().items() >= old.items()
        if status == 0:
            break
        if name == "play" and step > 0:
            assert command(*COMMANDS[name], "--out", "run", "--resume").exit_code == 0
            assert_same(olsim.load("run"), runs["new"])
            assert contents().keys() == contents("new").keys() | {"notes.txt"}
    assert (status, seen[0], seen[-1], seen) == (0, "old", "new", sorted(seen, reverse=True))
    assert contents().keys() == contents("new").keys() | {"notes.txt"}


class NoLock:
    def acquire(self, **keys):
        pass

    release = acquire


@pytest.mark.parametrize("name", ["play", "certify"])
def test_a_run_with_a_failed_match_replaces_nothing(name, old, write, command):
    write("failing.py", FAILING)
    broken = ("--set", 'plugins=["failing.py"]', "--set", 'learner=["failing", "ftl"]')
    done = command(*COMMANDS[name], *broken, *OVER, "--json")
    assert done.exit_code == 3
    assert "The run in run is kept, as the new one is not whole" in done.stderr
    assert contents().items() >= old.items()
    assert list(olsim.load(done.json["folder"]).matches["status"]) == ["failed"] * 2 + ["done"] * 2
    assert command(*COMMANDS[name], *OVER).exit_code == 0
    assert not Path(done.json["folder"]).exists()


def test_an_attack_on_a_plugin_that_fails_replaces_nothing(old, write, command):
    write("failing.py", FAILING)
    broken = ("--set", 'plugins=["failing.py"]', "--set", 'learner=["failing"]')
    assert command(*COMMANDS["attack"], *broken, *OVER).exit_code == 3
    assert contents().items() >= old.items()


class CtrlC:
    def __init__(self):
        self.played = []

    @olsim.hookimpl
    def olsim_match_started(self, match):
        self.played.append(match.number)
        if self.played == [1, 2]:
            raise KeyboardInterrupt


@pytest.mark.filterwarnings("ignore:The run in run is kept")
@pytest.mark.parametrize("overwrite", [False, True])
def test_an_interrupted_overwrite_is_resumed(overwrite, old):
    keys = {"out": "run", "compiled": False, "observers": [CtrlC()]}
    with pytest.raises(KeyboardInterrupt):
        olsim.play("new.toml", overwrite=True, **keys)
    assert contents().items() >= old.items()
    assert olsim.play("old.toml", resume=True, **keys).info["title"] == "old"
    with pytest.raises(olsim.InputError, match="'seed' was not set and is now 1"):
        olsim.play("new.toml", resume=True, seed=1, **keys)
    results = olsim.play("new.toml", resume=True, overwrite=overwrite, **keys)
    assert (keys["observers"][0].played, results.folder) == ([1, 2, 2], Path("run"))
    assert_same(olsim.load("run"), olsim.play("new.toml", compiled=False))
    with pytest.raises(olsim.InputError, match="either resumed or overwritten"):
        olsim.play("new.toml", resume=True, overwrite=True, **keys)


def test_a_file_that_another_program_holds_open_is_named(old, command, monkeypatch):
    def replace(source, target, real=os.replace):
        if Path(target) == Path("run/matches.parquet"):
            raise PermissionError(errno.EACCES, "Access is denied", source, None, target)
        real(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(atomic.os, "replace", replace)
        refused = command(*COMMANDS["play"], *OVER)
    assert refused.exit_code == 2
    assert "matches.parquet: Access is denied." in refused.stderr
    assert "close the program that has the file open, and go on with --resume" in refused.stderr
    assert command(*COMMANDS["play"], *OVER, "--resume").exit_code == 0
    assert Path("run/report.html").read_text() == "new"


def test_a_run_is_certified_over_itself(old, command):
    assert command("certify", "run", *OVER, "--set", "certify.delta=0.01").exit_code == 0
    assert set(olsim.load("run").certificates["delta"]) == {0.01}


def test_a_report_replaces_all_of_an_earlier_one_or_nothing(old, command, monkeypatch):
    Path("run/tables").mkdir()
    Path("run/tables/scores.csv").write_text("earlier")
    before = contents()
    with monkeypatch.context() as patch:
        stop_at(2, patch, OSError(errno.ENOSPC, "No space left on device"))
        assert command("report", "run", "--tables", "csv").exit_code == 2
    assert contents() == before
    assert command("report", "run", "--tables", "csv").exit_code == 0
    assert "hedge" in Path("run/tables/scores.csv").read_text("utf-8-sig")
