"""Real commands are killed part of the way, and resumed."""

import errno
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import olsim
from olsim.storage import atomic, folder
from runs import PLUGIN, assert_same

ROUNDS, MATCHES = 300, 4
SCENARIO = f"""
rounds = {ROUNDS}
repeats = {MATCHES}
plugins = ["noisy.py"]
game = "experts"
learner = [{{ kind = "noisy", eta = 0.1 }}]
adversary = [{{ kind = "replay", file = "losses.csv", shuffle = true }}]
"""
# Checkpoints and finished matches are written at once, so that a short run has many.
EAGER = """
import olsim.engine.match as match, olsim.storage.journal as journal, olsim.cli
match.CHECKPOINT_SECONDS, match.SLICE_SECONDS, match._CHECKPOINT_SHARE = 0, 0.002, 1
journal._GATHER_SECONDS = 0
olsim.cli.main()
"""


@pytest.fixture
def unbroken(write, tmp_path, monkeypatch):
    monkeypatch.setenv("WITNESS", str(tmp_path))
    write("noisy.py", PLUGIN)
    write("losses.csv", "".join(f"{t % 3 / 2},{t % 5 / 4},{t % 7 / 6}\n" for t in range(ROUNDS)))
    results = olsim.play(write("s.toml", SCENARIO), compiled=False)
    Path("rounds").unlink()
    return results


def play_until(stop):
    call = [
        sys.executable,
        "-c",
        EAGER,
        "play",
        "s.toml",
        "--out",
        "run",
        "--no-compile",
        "--workers",
        "1",
    ]
    return subprocess.run(call, env=os.environ | {"STOP": stop}, capture_output=True, text=True)


def resume(command):
    return command("play", "s.toml", "--out", "run", "--no-compile", "--resume")


@pytest.mark.parametrize(
    ("seed", "action", "status"), [(1, "kill", -9), (2, "kill", -9), (3, "ctrl-c", 130)]
)
def test_a_resumed_run_equals_an_unbroken_one(seed, action, status, unbroken, command):
    count = ROUNDS * random.Random(seed).choice([1, 2]) + random.Random(seed).randrange(200, 290)
    assert play_until(f"{count}:{action}").returncode == status
    if action == "kill":
        with pytest.raises(olsim.InputError, match="unfinished"):
            olsim.load("run")
    else:
        assert olsim.load("run").info["status"] == "interrupted"
    Path("rounds").unlink()
    assert resume(command).exit_code == 0
    assert_same(olsim.load("run"), unbroken)
    # Neither a finished match, nor the whole of the interrupted one, was played again.
    assert Path("rounds").stat().st_size < ROUNDS * (MATCHES - count // ROUNDS)
    assert not Path("run/unfinished").exists()
    Path("rounds").unlink()
    assert (resume(command).exit_code, Path("rounds").exists()) == (0, False)


def test_a_lost_worker_is_replaced(unbroken):
    assert play_until("500:worker").returncode == 0
    assert_same(olsim.load("run"), unbroken)


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("s.toml", "eta = 0.1", "eta = 0.2", "'learner.noisy.eta' was 0.1 and is now 0.2"),
        ("s.toml", "rounds =", "seed = 3\nrounds =", "'seed' was not set and is now 3"),
        ("noisy.py", "+= 1", "+= 2", "noisy.py has changed"),
        ("losses.csv", "0.5", "0.4", "losses.csv has changed"),
    ],
)
def test_a_change_is_refused_by_name(file, old, new, named, unbroken, command):
    olsim.play("s.toml", out="run", compiled=False)
    before = Path("run/run.json").read_bytes()
    Path(file).write_text(Path(file).read_text().replace(old, new))
    refused = resume(command)
    assert refused.exit_code == 2
    assert named in refused.stderr
    assert Path("run/run.json").read_bytes() == before


TINY = {"game": {"kind": "experts", "experts": 2}, "rounds": 2, "learners": ["hedge"]}
TINY |= {"adversaries": ["greedy"], "compiled": False, "out": "run"}


def test_a_change_to_one_of_two_files_of_one_name_is_refused(write):
    files = [str(write(f"{fold}/l.csv", f"0,1\n{fold},0\n")) for fold in (0, 1)]
    keys = TINY | {"adversaries": ["replay"], "sweep": {"adversary.file": files}}
    olsim.play(**keys)
    write("0/l.csv", "0,1\n0.5,0\n")
    with pytest.raises(olsim.InputError, match=r"0/l\.csv has changed"):
        olsim.play(resume=True, **keys)


def test_a_changed_array_from_python_is_refused(write):
    def play(*means):
        coins = {"kind": "bernoulli", "means": np.array(means)}
        return olsim.play(resume=True, **TINY | {"adversaries": [coins]})

    assert_same(play(0.1, 0.2), play(0.1, 0.2))
    with pytest.raises(olsim.InputError, match=r"'adversary.means' was \[0.1, 0.2\]"):
        play(0.1, 0.3)


def test_an_edited_manifest_is_refused(write):
    olsim.play(**TINY)
    manifest = Path("run/run.json")
    manifest.write_text(manifest.read_text().replace('"rounds": 2', '"rounds": 3'))
    with pytest.raises(olsim.InputError, match=r"run\.json is damaged"):
        olsim.load("run")


def test_ctrl_c_while_the_report_is_drawn_leaves_the_run_whole(write, monkeypatch):
    from olsim.report.renderers import page

    def interrupted(results, render=page.render):
        monkeypatch.setattr(page, "render", render)
        raise KeyboardInterrupt

    monkeypatch.setattr(page, "render", interrupted)
    with pytest.raises(KeyboardInterrupt):
        olsim.play(**TINY)
    assert olsim.load("run").info["status"] == "complete"
    assert Path("run/report.html").exists()


@pytest.mark.parametrize("writes", [1, 2, 4, 7])
def test_a_full_disk_leaves_a_folder_that_resumes(writes, unbroken, command, monkeypatch):
    def fsync(descriptor, left=[writes]):  # noqa: B006
        left[0] -= 1
        if left[0] < 0:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(atomic.os, "fsync", fsync)
        failed = command("play", "s.toml", "--out", "run", "--no-compile")
    assert failed.exit_code == 2
    assert "No space left on device. Make room, and go on with --resume" in failed.stderr
    assert resume(command).exit_code == 0
    assert_same(olsim.load("run"), unbroken)
    assert Path("run/report.html").exists()


def test_two_commands_cannot_write_one_folder(unbroken, command):
    with folder.RunFolder.create("run"):
        assert "Another olsim is writing run" in resume(command).stderr


@pytest.mark.parametrize(
    ("changes", "needs"),
    [
        (
            ["repeats=10000000", "sweep.seed={ from = 1, to = 1000, count = 1000 }"],
            "10,000,000,000 matches",
        ),
        (["rounds=1e12", "record=all"], "of memory"),
    ],
)
def test_a_plan_too_large_is_refused_with_its_estimate(changes, needs, write, command):
    write(
        "s.toml",
        'rounds = 5\nlearner = ["hedge"]\nadversary = ["greedy"]\n'
        'game = { kind = "experts", experts = 2 }',
    )
    refused = command("play", "s.toml", *[word for change in changes for word in ("--set", change)])
    assert refused.exit_code == 2
    assert needs in refused.stderr
    assert " GB " in refused.stderr


def test_a_plan_too_large_for_the_disk(unbroken, command, monkeypatch):
    usage = type("Usage", (), {"free": 1_000_000})
    monkeypatch.setattr("shutil.disk_usage", lambda path: usage)
    assert "of disk in" in command("play", "s.toml").stderr
    assert not Path("runs").exists()
