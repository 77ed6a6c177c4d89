"""What users see of a class: `olsim dimension`, transcripts and the recorded tree."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import olsim
from olsim.cli import main
from olsim.dimensions.witnesses import is_shattered_set, is_shattered_tree
from olsim_plugins.classification.classes.intervals import Intervals

SCENARIOS = Path(__file__).parents[2] / "scenarios"


def dimension(name, *flags):
    return CliRunner().invoke(main, ["dimension", str(SCENARIOS / f"{name}.toml"), *flags])


def test_the_json_has_witnesses_that_check():
    found, table = json.loads(dimension("dimension", "--json").stdout), Intervals(points=16).table()
    assert [found[key] for key in ("hypotheses", "points", "vc", "littlestone")] == [137, 16, 2, 6]
    assert is_shattered_set(table, found["shattered_set"])
    assert is_shattered_tree(table, found["shattered_tree"])
    assert len(found["shattered_tree"]) == 63


def test_past_the_work_limit_there_are_only_bounds():
    flags = "--set", "game.class.points=128", "--work-limit", "1000"
    found = json.loads(dimension("dimension", *flags, "--json").stdout)
    assert (found["littlestone"], found["exact"]) == (None, False)
    assert found["littlestone_bounds"][0] <= 12 <= found["littlestone_bounds"][1]
    assert "not exact" in dimension("dimension", *flags).stdout


def test_a_sweep_gives_every_class():
    sweep = "sweep.game.class.points=[3, 7, 30]"
    found = json.loads(dimension("worst-case", "--set", sweep, "--json").stdout)
    assert [each["littlestone"] for each in found["classes"]] == [2, 3, 4]


def test_an_infinite_dimension_is_valid_json():
    found = json.loads(dimension("bisection", "--json").stdout, parse_constant=pytest.fail)
    assert (found["vc"], found["littlestone"]) == (1, "infinite")


def test_a_game_without_a_class_is_refused():
    done = dimension("attack-hedge")
    assert done.exit_code == 2
    assert "the experts game has none" in done.stderr


def test_a_transcript_follows_the_survivors(tmp_path):
    game = {"kind": "classification", "class": {"kind": "intervals", "points": 6}}
    keys = {"learners": ["hedge"], "adversaries": ["contrarian"], "rounds": 8, "compiled": False}
    results = olsim.play(game=game, out=tmp_path, **keys)
    left = table = Intervals(points=6).table()
    transcript = olsim.load(tmp_path).transcript()
    for row in transcript.itertuples():
        left = left[left[:, row.point] == row.outcome]
        assert row.survivors == len(left)
        assert row.littlestone == (olsim.dimension(left).littlestone if len(left) else -1)
    np.testing.assert_array_equal(transcript["round"], np.arange(1, 9))
    assert len(left) == 0
    tree = results.info["pairings"][0]["game"]["shattered_tree"]
    assert is_shattered_tree(table, tree)
    assert len(tree) == 2 ** olsim.dimension(table).littlestone - 1
    with pytest.raises(olsim.InputError, match="no match 2"):
        results.transcript(2)


def test_a_dimension_out_of_reach_fails_no_match():
    hard = {"kind": "intervals", "points": 40, "work_limit": 1}
    keys = {"learners": ["halving"], "adversaries": ["bisection"], "rounds": 12, "compiled": False}
    transcript = olsim.play(game={"kind": "classification", "class": hard}, **keys).transcript()
    assert np.isnan(transcript.littlestone[0])
    assert transcript.littlestone[11] == 0


def test_the_printed_transcript_has_exact_points(tmp_path):
    flags = "--set", "rounds=3", "--transcript", "--out", str(tmp_path)
    done = CliRunner().invoke(main, ["play", str(SCENARIOS / "bisection.toml"), *flags])
    assert ["3", "1/8", "1", "1", "0", "3", "3", "3"] in map(str.split, done.stdout.splitlines())


def test_a_game_of_ones_own_names_its_class(write, command):
    write(
        "lamps.py",
        """import olsim

class Switcher(olsim.Learner):
    plays = "lamps"

class Room(olsim.Adversary):
    plays = "lamps"

class Lamps(olsim.Rules):
    kind = "lamps"
    roles = {"learner": Switcher, "adversary": Room}
    wiring: olsim.HypothesisClass

    def decide(self, t, learner, adversary):
        return 0

    def reveal(self, t, learner, adversary, decision):
        return 0.0

    def hypothesis_class(self):
        return self.wiring
""",
    )
    game = 'game = { kind = "lamps", wiring = { kind = "thresholds", points = 7 } }'
    found = command("dimension", write("s.toml", f'plugins = ["lamps.py"]\n{game}'), "--json").json
    assert (found["vc"], found["littlestone"]) == (1, 3)
