"""Spawned workers, as on Windows and macOS. Where there is a fork, it is taken away."""

import json
import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import olsim
from olsim import children
from olsim.registry import pickling
from runs import assert_same

COINS = {
    "game": {"kind": "experts", "experts": 2},
    "adversaries": ["bernoulli"],
    "rounds": 50,
    "compiled": False,
}
TALKER = """
import os
import time
import numpy as np
import olsim
import rates

class Talker(olsim.ExpertsLearner):
    kind = "talker"
    naps: bool = False

    def predict(self):
        return np.array([rates.FIRST, 1 - rates.FIRST])

    def update(self, losses):
        print(f"playing in {os.getpid()}\\n", end="", flush=True)
        time.sleep(600 * self.naps)
"""
SCENARIO = """
rounds = 2
repeats = 2
plugins = ["talker.py"]
game = { kind = "experts", experts = 2 }
learner = ["talker"]
adversary = ["greedy"]
"""
WITHOUT_FORK = "import os; vars(os).pop('fork', None)\n"


@pytest.fixture(autouse=True)
def _no_fork(monkeypatch):
    monkeypatch.setattr(children, "FORKS", False)


@pytest.fixture
def start(write):
    """Starts `olsim play` on two spawned workers."""
    write("project/talker.py", TALKER)
    write("project/rates.py", "FIRST = 0.75")
    write("project/s.toml", SCENARIO)
    call = [sys.executable, "-c", WITHOUT_FORK + "from olsim.__main__ import run; run()"]
    call += ["play", "project/s.toml", "--no-compile", "--workers", "2", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return lambda *more: subprocess.Popen([*call, *more], start_new_session=True, **pipes)


def test_compiled_matches_give_the_numbers_of_one_process():
    class Local(olsim.ExpertsLearner):
        kind = "local"

        def start(self, game):
            self.totals = np.zeros(game.experts)

        def predict(self):
            weights = np.exp(-self.totals)
            return weights / weights.sum()

        def update(self, losses):
            self.totals += losses * self.rng.random()

    # So many quick matches keep each worker's queue full.
    keys = COINS | {"learners": [Local], "repeats": 150, "compiled": True}
    spawned = olsim.play(workers=2, **keys)
    assert set(spawned.matches["mode"]) == {"compiled"}
    assert_same(spawned, olsim.play(**keys))


def test_a_plugin_file_plays_in_the_workers_and_prints_outside_the_json(start):
    with start() as command:
        out, err = command.communicate()
    assert [match["loss"] for match in json.loads(out)["matches"]] == [1.5, 1.5]
    players = {int(line.split()[-1]) for line in err.splitlines()}
    assert len(players - {command.pid}) == 2


@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_no_worker_outlives_the_command(start, ending):
    if ending == "ctrl-c" and sys.platform == "win32":
        pytest.skip("Ctrl-C would reach every process of the console, and so the tests")
    with start("--set", "learner.naps=true") as command:
        workers = [command.stderr.readline() for _ in range(2)]
        command.kill() if ending == "kill" else os.killpg(command.pid, signal.SIGINT)
        err = command.communicate(timeout=60)[1]  # The workers hold these pipes until they end.
    assert len(set(workers)) == 2
    assert "Traceback" not in err
    assert ending == "kill" or command.returncode == 130


def test_a_script_needs_no_guard_and_runs_once(write):
    own = TALKER.replace("import rates", "FIRST = 0.25").replace("rates.", "")
    play = (
        f"print(olsim.play(learners=[Talker], workers=1, **{COINS | {'rounds': 1}}).info['status'])"
    )
    script = write("script.py", f"{WITHOUT_FORK}{own}\nprint(os.getpid(), flush=True)\n{play}")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    own_id, played, status = done.stdout.splitlines()
    assert (status, done.stderr) == ("complete", "")
    assert played.split()[-1] != own_id


def test_a_crash_is_retried_and_then_fails_only_its_match():
    class Lethal(olsim.ExpertsLearner):
        kind = "lethal"

        def start(self, game):
            self.t = 0

        def predict(self):
            return np.array([0.5, 0.5])

        def update(self, losses):
            self.t += 1
            if self.t == 37:
                os._exit(5)

    with pytest.warns(UserWarning, match="round 37: its process ended with status 5"):
        results = olsim.play(workers=1, learners=[Lethal, "hedge"], **COINS)
    assert list(results.matches["status"]) == ["failed", "done"]


def test_a_plugin_that_cannot_be_pickled_plays_here_with_a_notice():
    lock = threading.Lock()

    class Locked(olsim.ExpertsLearner):
        kind = "locked"

        def predict(self):
            return np.array([0.5, 0.5])

        def update(self, losses):
            assert not lock.locked()

    with pytest.warns(UserWarning, match="in this process, without workers.*_thread.lock"):
        results = olsim.play(workers=2, learners=[Locked], **COINS)
    assert_same(results, olsim.play(learners=[Locked], **COINS))


def test_a_plugin_that_was_edited_meanwhile_is_not_played_in_its_new_form(write):
    class Editor:
        @olsim.hookimpl
        def olsim_run_started(self):
            write("talker.py", own.replace("0.75", "1.0"))

    own = TALKER.replace("import rates", "FIRST = 0.75").replace("rates.", "")
    write("talker.py", own)
    with pytest.warns(UserWarning, match="Talker differs from what its file now defines"):
        results = olsim.play(
            write("s.toml", SCENARIO), workers=1, compiled=False, observers=[Editor()]
        )
    assert list(results.matches["loss"]) == [1.5, 1.5]


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_copied_array_keeps_its_layout_and_stays_read_only(order):
    whole = np.arange(24.0).reshape(4, 6).copy(order)
    arrays = [whole, whole[1:], whole[::-1, 1::2], whole.T]
    for array in arrays:
        array.flags.writeable = False
    for copy, array in zip(pickling.loads(pickling.dumps(arrays)), arrays, strict=True):
        np.testing.assert_array_equal(copy, array)
        assert (copy.strides, copy.flags.writeable) == (array.strides, False)
