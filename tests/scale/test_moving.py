"""A saved run holds no absolute path, and is certified and resumed wherever its project goes."""

import json
import os
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import olsim
from olsim.paths import SavedPaths
from olsim.storage.manifest import checksum_of, read_manifest
from runs import assert_same

PLUGIN = """
import numpy as np
import olsim
from rates import ETA

class Mine(olsim.ExpertsLearner):
    kind = "mine"
    prior: str = ""

    def start(self, game):
        self.totals = np.loadtxt(self.prior) if self.prior else np.zeros(game.experts)

    def predict(self):
        weights = np.exp(-ETA * self.totals)
        return weights / weights.sum()

    def update(self, losses):
        self.totals += losses

class Failing(Mine):
    kind = "failing"

    def update(self, losses):
        open(__file__ + ".absent")

class Votes(olsim.ConvexLearner):
    kind = "votes"

    def start(self, game):
        self.w = np.zeros(game.dimension)

    def predict(self, x):
        return self.w * np.sign(x[0])

    def update(self, x, y, feedback):
        self.w += y * x * np.sign(x[0]) * ETA
"""
SCENARIO = """
repeats = 2
plugins = ["../code/mine.py"]
game = "experts"
learner = [{ kind = "mine" }]
adversary = [{ kind = "replay", file = "../data/rows.csv", shuffle = true }]
"""
ROWS = np.random.default_rng(0).random((40, 3)).round(3)
TABLE = "a,b,c\n" + "".join(",".join(map(str, row)) + "\n" for row in ROWS)
PLAY = ("play", "scenarios/s.toml", "--no-compile", "--out", "runs/first")


@pytest.fixture
def project(write, tmp_path, monkeypatch):
    """In the home of a user whose name must not be given away."""
    home = tmp_path / "secret-user"
    write(home / "study/code/mine.py", PLUGIN)
    write(home / "study/code/rates.py", "ETA = 0.3")
    write(home / "study/data/rows.csv", TABLE)
    write(home / "study/scenarios/s.toml", SCENARIO)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("OLSIM_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(home / "study")
    return home / "study"


def assert_private(run, tmp_path):
    texts = []
    for file in filter(Path.is_file, Path(run).rglob("*")):
        texts.append(file.read_bytes())
        if file.suffix == ".npz":
            with zipfile.ZipFile(file) as archive:
                texts += map(archive.read, archive.namelist())
    texts.append(json.dumps(olsim.load(run).as_json() | {"folder": ""}).encode())
    library = re.escape(Path(olsim.__file__).parents[1].as_posix())
    assert re.findall(f"secret|{tmp_path.name}|{library}".encode(), b"\n".join(texts)) == []


def unpack_elsewhere(project, tmp_path, monkeypatch):
    """As on another machine: neither the first folder nor its cache is left."""
    archive = shutil.make_archive(tmp_path / "study", "zip", project)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project.parent)
    monkeypatch.setenv("OLSIM_CACHE", str(tmp_path / "another cache"))
    shutil.unpack_archive(archive, "a colleague's copy é")
    return tmp_path / "a colleague's copy é"


def bounds_of(command, run, *more):
    done = command("certify", run, "--json", *more)
    assert done.exit_code == 0, done.stderr
    return [certificate["bound"] for certificate in done.json["certificates"]]


def as_first_released(run, project):
    """The first release's manifest had full paths, and neither aliases nor hashes of rows."""
    info = read_manifest(run)
    del info["folder_alias"]
    folder = project / "scenarios"
    info |= {"folder": str(folder), "file": str(folder / "s.toml")}
    for entry in info["inputs"][:2]:
        entry["source"] = os.path.normpath(folder / entry["source"])
    for spec in info["pairings"]:
        del spec["rows_sha256"]
        spec["adversary"]["settings"]["file"] = str(project / "data" / "rows.csv")
    (run / "run.json").write_text(json.dumps(info | {"checksum": checksum_of(info)}))


class CtrlC:
    @olsim.hookimpl
    def olsim_match_started(self, match):
        if match.number == 2:
            raise KeyboardInterrupt


@pytest.mark.parametrize("first_release", [False, True])
def test_an_unpacked_project_is_resumed_and_certified(
    first_release, project, command, tmp_path, monkeypatch
):
    assert command(*PLAY).exit_code == 0
    before = bounds_of(command, "runs/first")
    with pytest.raises(KeyboardInterrupt):
        olsim.play("scenarios/s.toml", out="runs/half", compiled=False, observers=[CtrlC()])
    for run in Path("runs").iterdir():
        assert_private(run, tmp_path)
        if first_release:
            as_first_released(run, project)
    copy = unpack_elsewhere(project, tmp_path, monkeypatch)
    assert bounds_of(command, copy / "runs/first") == before
    assert bounds_of(command, copy / "runs/first-certified", "--out", "again") == before
    assert_private("again", tmp_path)
    resumed = olsim.play(
        copy / "scenarios/s.toml", out=copy / "runs/half", compiled=False, resume=True
    )
    assert_same(resumed, olsim.load(copy / "runs/first"))
    assert_private(resumed.folder, tmp_path)
    for file in ("data/rows.csv", "code/rates.py"):
        with (copy / file).open("a") as edited:
            edited.write("0,0,0\n")
        refused = command("certify", copy / "runs/first")
        assert (refused.exit_code, f"{Path(file).name} has changed" in refused.stderr) == (2, True)


def test_a_copy_is_certified_on_its_own_files(project, command, tmp_path):
    command(*PLAY)
    before = bounds_of(command, "runs/first")
    shutil.copytree(project, tmp_path / "copy")
    as_first_released(tmp_path / "copy/runs/first", project)
    Path("data/rows.csv").write_text("a,b,c\n0,0,0\n")
    assert bounds_of(command, tmp_path / "copy/runs/first") == before


def test_a_run_far_from_its_files_names_no_path_and_finds_them(
    project, command, write, tmp_path, monkeypatch
):
    folds = [write(f"secret-disk/{n}/rows.csv", TABLE + f"0,0,{n}\n").as_posix() for n in (0, 1)]
    prior = write("secret-disk/prior.txt", "1 2 3")
    text = SCENARIO.replace("../code", (project / "code").as_posix())
    write(project / "scenarios/s.toml", f'{text}sweep."adversary.file" = {folds}  # {project}')
    monkeypatch.chdir(write("elsewhere/notes.txt", "").parent)
    play = ("play", project / "scenarios/s.toml", "--no-compile", "--out", tmp_path / "run")
    play += ("--set", f"learner.prior={prior}", "--set", 'certify.methods=["o2b"]', "--json")
    before = [certificate["bound"] for certificate in command(*play).json["certificates"]]
    assert len(set(before)) == 4
    assert_private(tmp_path / "run", tmp_path)
    assert command(*play, "--resume").exit_code == 0
    moved = shutil.move(tmp_path / "run", "alone")
    assert bounds_of(command, moved, "--out", "again") == before
    assert_private("again", tmp_path)


def test_a_file_from_outside_is_found_beside_the_scenario(
    project, command, write, tmp_path, monkeypatch
):
    rows = write("secret-disk/far.csv", TABLE)
    assert command(*PLAY, "--set", f"adversary.file={rows}").exit_code == 0
    before = bounds_of(command, "runs/first")
    copy = unpack_elsewhere(project, tmp_path, monkeypatch)
    refused = command("certify", copy / "runs/first")
    assert (refused.exit_code, "far.csv" in refused.stderr) == (2, True)
    shutil.move(rows, copy / "scenarios")
    assert bounds_of(command, copy / "runs/first") == before


def test_a_path_typed_from_the_working_folder_is_found_again(
    project, command, tmp_path, monkeypatch
):
    Path("data/other.csv").write_text(TABLE + "1,1,0\n")
    assert command(*PLAY, "--set", "adversary.file=data/other.csv").exit_code == 0
    before = bounds_of(command, "runs/first")
    copy = unpack_elsewhere(project, tmp_path, monkeypatch)
    assert bounds_of(command, copy / "runs/first") == before


def test_errors_name_a_plugin_from_the_scenario(project, command, tmp_path, monkeypatch):
    monkeypatch.chdir(project / "data")
    keys = {"learners": ["failing"], "out": "run", "compiled": False, "observers": [CtrlC()]}
    with pytest.raises(KeyboardInterrupt):
        olsim.play(project / "scenarios/s.toml", **keys)
    assert "\n  ../code/mine.py, line 23: open(" in olsim.load("run").matches["error"][0]
    assert_private("run", tmp_path)


def test_an_attack_is_replayed_after_a_move(project, command, tmp_path, monkeypatch):
    attack = ("attack", "scenarios/s.toml", "--no-compile", "--budget", "3", "--out", "runs/attack")
    attack += ("--set", "rounds=5", "--json", "--overwrite")
    losses = [command(*attack).json["matches"][0]["loss"] for _ in range(2)]
    assert_private("runs/attack", tmp_path)
    copy = unpack_elsewhere(project, tmp_path, monkeypatch)
    replayed = olsim.play(copy / "runs/attack/worst-1.toml", compiled=False)
    assert list(replayed.matches["loss"]) == losses


def test_an_attack_hides_a_path_that_only_its_plugin_reads(project, command, write, tmp_path):
    prior = write("secret-disk/prior.txt", "1 2 3")
    attack = ("attack", "scenarios/s.toml", "--no-compile", "--budget", "3", "--out", "attack")
    found = command(*attack, "--set", "rounds=5", "--set", f"learner.prior={prior}", "--json").json
    assert_private("attack", tmp_path)
    replayed = olsim.play("attack/worst-1.toml", compiled=False)
    assert replayed.matches["loss"][0] == found["matches"][0]["loss"]


def test_a_predictor_that_plays_its_match_again_opens_after_a_move(project, tmp_path, monkeypatch):
    rows = np.column_stack([ROWS - 0.5, np.sign(ROWS[:, 1] - 0.5)])
    np.savetxt("data/signs.csv", rows, delimiter=",")
    replay = {"kind": "replay", "file": project / "data/signs.csv", "shuffle": True}
    results = olsim.play(
        game={"kind": "convex", "loss": "hinge"},
        plugins=[project / "code/mine.py"],
        learners=["votes"],
        adversaries=[replay],
        certify={"methods": ["o2b"]},
        compiled=False,
        out="runs/first",
    )
    file = Path("runs/first", results.info["certificates"][0]["file"])
    assert b'"recipe"' in file.read_bytes()
    before = olsim.load_predictor(file, run_plugins=True).predict(rows[:, :3], 1)
    assert_private("runs/first", tmp_path)
    copy = unpack_elsewhere(project, tmp_path, monkeypatch)
    after = olsim.load_predictor(copy / file, run_plugins=True).predict(rows[:, :3], 1)
    assert list(after) == list(before)


NAMES = st.text("abc é.+()'", min_size=1, max_size=6).map(lambda name: f"x{name}x")


@given(st.lists(NAMES, min_size=1, max_size=3), NAMES)
def test_only_whole_folders_are_replaced_in_a_text(parts, name):
    project = Path(Path.cwd().anchor, "no-such-disk", *parts)
    paths = SavedPaths(project, {})
    assert paths.in_text(f"in '{project / name}', line 3") == f"in '{name}', line 3"
    assert paths.in_text(f"{project.as_posix()}/{name}") == name
    for other in (f"{project}2/{name}", f"a{project.as_posix()}", "1/2 of /api/users", "/"):
        assert paths.in_text(other) == other
