"""The cache is used when nothing has changed, and only then."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import olsim
from playing import weights_of

LEARNER = """
import numpy as np
import olsim
from steps import STEP

class Stepper(olsim.ConvexLearner):
    kind = "stepper"
    def start(self, game):
        self.w = np.zeros(1)
    def predict(self, x):
        return self.w
    def update(self, x, y, feedback):
        self.w -= STEP * feedback.slope * x

@olsim.hookimpl
def olsim_compiling():
    print("COMPILING")
"""
SCENARIO = """
plugins = ["learner.py"]
game = { kind = "convex", loss = "linear", domain = "ball" }
learner = ["stepper"]
adversary = [{ kind = "replay", file = "losses.csv" }]
"""


def project(write, folder, step):
    write(f"{folder}/learner.py", LEARNER)
    write(f"{folder}/steps.py", f"STEP = {step}\n")
    write(f"{folder}/losses.csv", "-1\n-1\n-1\n")
    return write(f"{folder}/s.toml", SCENARIO)


def test_a_new_process_compiles_only_after_an_edit(write, tmp_path):
    def run(scenario, folder, cache=tmp_path / "cache"):
        call = [sys.executable, "-m", "olsim", "play", scenario, "--json"]
        environment = os.environ | {"OLSIM_CACHE": str(cache)}
        done = subprocess.run(
            call, cwd=folder, env=environment, capture_output=True, text=True, check=True
        )
        (match,) = json.loads(done.stdout)["matches"]
        assert match["mode"] == "compiled"
        return round(match["loss"], 9), "COMPILING" in done.stderr

    scenario = project(write, "a", 0.1)
    assert run("s.toml", "a") == (-0.3, True)
    assert run(scenario, ".") == (-0.3, False)
    write("a/steps.py", "STEP = 0.2\n")
    assert run(scenario, ".") == (-0.6, True)
    for file in Path("cache").glob("*.loop"):
        file.write_bytes(file.read_bytes()[:-100])
    assert run(scenario, ".") == (-0.6, True)


def test_files_of_one_name_stay_distinct_without_a_writable_cache(write, monkeypatch):
    monkeypatch.setenv("OLSIM_CACHE", str(write("file", "") / "cache"))
    first, second = project(write, "a", 0.1), project(write, "b", 0.3)
    for scenario, step in [(first, 0.1), (second, 0.3), (first, 0.1)]:
        results = olsim.play(scenario)
        np.testing.assert_allclose(weights_of(results)[:, 0], [0, step, 2 * step])
        assert results.matches["mode"][0] == "compiled"


def test_a_notebook_may_redefine_a_class_or_a_constant():
    cell = LEARNER.replace("from steps import STEP", "STEP = 0.1")
    notebook = {"__name__": "__main__"}

    def third_point():
        game = {"kind": "convex", "loss": "linear", "domain": "ball"}
        rows = {"kind": "replay", "file": -np.ones((3, 1))}
        results = olsim.play(game=game, learners=[notebook["Stepper"]], adversaries=[rows])
        assert results.matches["mode"][0] == "compiled"
        return round(weights_of(results)[2, 0], 9)

    exec(compile(cell, "<cell 1>", "exec"), notebook)
    assert third_point() == 0.2
    notebook["STEP"] = 0.2
    assert third_point() == 0.4
    exec(compile(cell.replace("w -=", "w +="), "<cell 1>", "exec"), notebook)
    assert third_point() == -0.2


def test_a_sweep_over_numbers_compiles_once():
    class Counter:
        compiled = 0

        @olsim.hookimpl
        def olsim_compiling(self):
            Counter.compiled += 1

    sweep = {
        "game.experts": [2, 50],
        "learner.eta": [1, 0.5],
        "rounds": [5, 5000],
        "game.range": [[0, 1], [-2.5, 7]],
    }
    keys = {"game": "experts", "learners": ["hedge"], "adversaries": ["greedy"]}
    results = olsim.play(sweep=sweep, observers=[Counter()], **keys)
    assert set(results.matches["mode"]) == {"compiled"}
    assert Counter.compiled <= 1


def test_a_second_process_compiles_none_of_the_six_learners():
    program = """
import sys, olsim
class Announcer:
    @olsim.hookimpl
    def olsim_compiling(self, match):
        print(match.learner)
for file in sys.argv[1:]:
    played = olsim.play(file, certify=None, observers=[Announcer()])
    assert set(played.matches["mode"]) == {"compiled"}
"""
    names = ("consistent", "halving", "soa", "weighted-majority", "ogd", "perceptron")
    files = [Path(__file__).parents[2] / "scenarios" / f"{name}.toml" for name in names]
    for _ in range(2):
        done = subprocess.run(
            [sys.executable, "-c", program, *files], capture_output=True, text=True, check=True
        )
    assert done.stdout == ""
