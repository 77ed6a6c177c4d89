"""Local workers and a real Dask cluster give the numbers of one process."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import olsim
from runs import PLUGIN, assert_same

COINS = {
    "game": {"kind": "experts", "experts": 2},
    "learners": ["hedge"],
    "adversaries": ["bernoulli"],
    "rounds": 100,
    "repeats": 4,
    "seed": 7,
}


@pytest.mark.parametrize("workers", [1, 2, "auto"])
def test_workers_change_no_number(workers):
    alone = olsim.play(**COINS)
    assert_same(olsim.play(workers=workers, **COINS), alone)
    assert alone.matches["loss"].nunique() == 4


def test_solved_comparators_are_the_same_on_workers():
    keys = {
        "game": {"kind": "convex", "loss": "logistic", "dimension": 5},
        "rounds": 200,
        "repeats": 3,
    }
    keys |= {"learners": ["ogd", "perceptron"], "adversaries": ["label-noise"], "compiled": False}
    assert_same(olsim.play(workers=2, **keys), olsim.play(**keys))


class Lethal(olsim.ExpertsLearner):
    kind = "lethal"
    how: str

    def start(self, game):
        self.t = 0
        if self.how == "start":
            os._exit(5)
        if self.how == "refuse":
            raise olsim.InputError("Not this game.")

    def predict(self):
        return np.array([0.5, 0.5])

    def update(self, losses):
        self.t += 1
        if self.t == 37:
            os._exit(0) if self.how == "exit" else os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.parametrize(
    ("how", "ended"),
    [
        ("exit", "round 37: its process ended with status 0"),
        ("kill", "round 37: its process ended by signal SIGKILL"),
        ("start", "before round 1: its process ended with status 5"),
    ],
)
def test_a_plugin_that_kills_its_process_fails_only_its_own_match(how, ended):
    keys = COINS | {"learners": [Lethal(how=how), "hedge"], "repeats": 1, "compiled": False}
    with pytest.warns(UserWarning, match="lethal") as caught:
        results = olsim.play(workers=2, **keys)
    assert list(results.matches["status"]) == ["failed", "done"]
    assert ended in str(caught[-1].message)


def test_a_refusal_is_heard_after_a_crash_in_start():
    learners = [{"kind": Lethal(how=how), "name": how} for how in ("start", "refuse")]
    with pytest.raises(olsim.InputError, match="Not this game"):
        olsim.play(workers=1, **COINS | {"learners": learners})


def test_sweeps_take_ranges_and_become_columns():
    sweep = {
        "learner.eta": {"from": 0.01, "to": 1, "count": 3, "scale": "log"},
        "rounds": {"from": 10, "to": 20, "count": 2},
    }
    results = olsim.play(sweep=sweep, compiled=False, **COINS | {"repeats": 1})
    assert list(results.matches["learner.eta"]) == [0.01, 0.01, 0.1, 0.1, 1, 1]
    assert list(results.matches["rounds"]) == [10, 20] * 3
    single = olsim.play(
        compiled=False, **COINS | {"learners": [{"kind": "hedge", "eta": 0.1}], "rounds": 20}
    )
    assert results.matches["loss"][3] == single.matches["loss"][0]


def test_a_range_of_counts_is_rounded():
    sweep = {"rounds": {"from": 1, "to": 100, "count": 8, "scale": "log"}}
    results = olsim.play(sweep=sweep, compiled=False, **COINS | {"repeats": 1})
    assert list(results.matches["rounds"]) == [round(100 ** (i / 7)) for i in range(8)]
    assert set(results.curves["sweep.rounds"]) == set(results.matches["rounds"])


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ({"learner.eta": [1, 2], "learner.hedge.eta": [3]}, "would overwrite 'learner.eta'"),
        ({"learner.eta": [1, 2], "learner": ["hedge"]}, "would overwrite 'learner.eta'"),
        ({"export": [True, False]}, "belongs to the whole run"),
    ],
)
def test_a_swept_value_that_would_not_be_played_is_refused(sweep, message):
    with pytest.raises(olsim.InputError, match=message):
        olsim.play(sweep=sweep, **COINS)


class Saboteur:
    """Once the first match ends, removes the user's files and kills a worker."""

    def __init__(self, worker):
        self.victims = [worker.pid]

    @olsim.hookimpl
    def olsim_match_finished(self):
        while self.victims:
            shutil.rmtree("project")
            os.kill(self.victims.pop(), signal.SIGKILL)


@pytest.fixture
def cluster(tmp_path, monkeypatch):
    """An address, and two workers in folders of their own. There is no default client."""
    distributed = pytest.importorskip("distributed")
    monkeypatch.setenv("WITNESS", str(tmp_path))
    with distributed.LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as local:
        call = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        call += ["--host=127.0.0.1", "--dashboard-address=127.0.0.1:0", "--no-dashboard"]
        call += ["--nthreads=1", "--no-nanny", "--local-directory=."]
        workers = []
        try:
            for folder in (tmp_path / "one", tmp_path / "two"):
                folder.mkdir()
                workers.append(subprocess.Popen(call, cwd=folder))
            local.wait_for_workers(2, timeout=120)
            yield local.scheduler_address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


@pytest.mark.parametrize("scheduler", ["nowhere:port", 8786])
def test_a_bad_scheduler_leaves_no_folder(scheduler, tmp_path):
    pytest.importorskip("distributed")
    with pytest.raises(olsim.InputError, match="scheduler"):
        olsim.play(scheduler=scheduler, out=tmp_path / "run", **COINS)
    assert not (tmp_path / "run").exists()


def queues_left(client):
    """A release travels on its own, so it gets a moment to arrive."""
    for _ in range(100):
        left = client.run_on_scheduler(
            lambda dask_scheduler: list(dask_scheduler.extensions["queues"].queues)
        )
        if not left:
            break
        time.sleep(0.05)
    return left


STEADY = """
import numpy as np
import olsim
import steady_helper

class Steady(olsim.ExpertsLearner):
    kind = "steady"

    def predict(self):
        return np.array([{first}, steady_helper.SECOND])

    def update(self, losses):
        pass
"""


def test_a_worker_with_another_version_of_a_plugin_is_refused(cluster, write):
    import distributed

    def install(folder, version="2.0", first=0.75, second=0.25):
        write(f"{folder}/steady.dist-info/METADATA", f"Name: olsim-steady\nVersion: {version}\n")
        write(f"{folder}/steady.dist-info/entry_points.txt", "[olsim]\nsteady = steady\n")
        write(f"{folder}/steady.py", STEADY.format(first=first))
        write(f"{folder}/steady_helper.py", f"SECOND = {second}\n")

    def play(**theirs):
        for folder in ("one", "two"):  # A worker imports from its own folder.
            install(folder, **theirs)
        call = [sys.executable, "-m", "olsim", "play", "../s.toml", "--no-compile"]
        call += ["--scheduler", cluster[0]]
        done = subprocess.run(call, cwd="here", capture_output=True, text=True)
        return done.returncode, " ".join(done.stderr.split())

    install("here")
    write(
        "s.toml",
        'rounds = 9\ngame = { kind = "experts", experts = 2 }\n'
        'learner = ["steady"]\nadversary = ["bernoulli"]\n',
    )
    assert play() == (0, "")
    status, said = play(version="1.0")
    assert status == 2
    assert re.search(r"worker at tcp://127.0.0.1:\d+ .* It has olsim-steady 1.0, not 2.0", said)
    assert "another version of steady_helper.py" in play(second=0.5)[1]
    # Both sides now have the new file, but a worker that has played still holds the old class.
    with distributed.Client(cluster[0], set_as_default=False) as client:
        client.run(exec, "import steady")
        install("here", first=0.7500000001)
        assert "other code or constants for the plugin steady.Steady" in play(first=0.7500000001)[1]
        assert queues_left(client) == []


def test_a_plugin_that_travels_is_refused_where_its_helper_differs(cluster, write, monkeypatch):
    import distributed

    for folder, second in (("here", 0.25), ("one", 0.5), ("two", 0.5)):
        write(f"{folder}/steady_helper.py", f"SECOND = {second}\n")
    monkeypatch.syspath_prepend("here")
    import steady_helper

    del sys.modules["steady_helper"]
    monkeypatch.setitem(sys.modules, "steady_helper", steady_helper)  # Gone after the test.

    class InNotebook(olsim.ExpertsLearner):
        def predict(self):
            return np.array([0.75, steady_helper.SECOND])

        def update(self, losses):
            pass

    source = STEADY.format(first=0.75)
    by_name = source.replace("import steady_helper", "from steady_helper import SECOND")
    ways = [
        {"learners": [InNotebook()]},
        {"learners": ["steady"], "plugins": [write("files/whole.py", source)]},
        {
            "learners": ["steady"],
            "plugins": [write("files/named.py", by_name.replace("steady_helper.", ""))],
        },
    ]
    with distributed.Client(cluster[0], set_as_default=False) as client:
        for way in ways:
            with pytest.raises(olsim.InputError, match=r"another version of steady_helper\.py"):
                olsim.play(compiled=False, scheduler=client, **COINS | way)
        kept = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.task_metadata))
        assert not [name for name in kept if name.startswith("olsim")]


def test_a_dask_cluster_that_loses_a_worker(cluster, write, command):
    import distributed

    address, workers = cluster
    write(
        "project/noisy.py",
        PLUGIN.replace("0.1", "rates.ETA").replace("import os", "import os, rates"),
    )
    write("project/rates.py", "ETA = 0.3")
    write("project/data/losses.csv", "".join(f"{t % 3 / 2},{t % 5 / 4}\n" for t in range(100)))
    scenario = write(
        "project/s.toml",
        """
        repeats = 6
        plugins = ["noisy.py"]
        game = "experts"
        learner = ["noisy", "hedge"]
        adversary = [{ kind = "replay", file = "data/losses.csv", shuffle = true }]
        """,
    )
    alone = olsim.play(scenario, compiled=False)
    played = command("play", scenario, "--no-compile", "--scheduler", address, "--out", "run")
    assert played.exit_code == 0
    assert_same(olsim.load("run"), alone)
    with distributed.Client(address, set_as_default=False) as client:
        saboteur = Saboteur(workers[0])
        results = olsim.play(scenario, compiled=False, scheduler=client, observers=[saboteur])
        assert client.status == "running"
        assert queues_left(client) == []
    assert not Path("project").exists()
    assert_same(results, alone)
