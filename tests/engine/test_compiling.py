"""Which runs are compiled: OLSIM_COMPILE, the flags and the argument."""

import json
from pathlib import Path

import pytest

import olsim

SCENARIO = """
rounds = 20
game = { kind = "experts", experts = 3 }
learner = [{ kind = "hedge" }]
adversary = [{ kind = "greedy" }]
"""


def modes(**keys):
    return set(olsim.play("s.toml", **keys).matches["mode"])


@pytest.fixture(autouse=True)
def scenario(write, monkeypatch):
    monkeypatch.delenv("OLSIM_COMPILE")
    write("s.toml", SCENARIO)


@pytest.mark.parametrize(
    ("keys", "mode"),
    [
        ({}, "python"),
        ({"rounds": 100_000}, "compiled"),
        ({"rounds": 10_000, "repeats": 10}, "compiled"),
        ({"rounds": 10_000, "sweep": {"game.experts": [2, 3, 4, 5]}}, "compiled"),
        ({"rounds": 100, "game": {"kind": "experts", "experts": 100_000}}, "compiled"),
    ],
)
def test_by_default_the_scenarios_length_decides(keys, mode):
    assert modes(**keys) == {mode}


def test_a_warm_cache_or_another_learner_changes_nothing():
    assert modes(compiled="always") == {"compiled"}
    many = [{"kind": "hedge", "name": str(i)} for i in range(8)]
    assert modes() == modes(rounds=4000, learners=many) == {"python"}


@pytest.mark.parametrize(
    ("variable", "flags", "argument", "mode"),
    [
        ("always", [], True, "compiled"),
        ("always", ["--no-compile"], False, "python"),
        ("never", ["--compile"], "always", "compiled"),
        ("auto", ["--compile"], "always", "compiled"),
        ("", [], True, "python"),
    ],
)
def test_flags_and_arguments_beat_the_variable(
    command, monkeypatch, variable, flags, argument, mode
):
    monkeypatch.setenv("OLSIM_COMPILE", variable)
    assert command("play", "s.toml", "--json", *flags).json["matches"][0]["mode"] == mode
    assert modes(compiled=argument) == {mode}


def test_never_holds_for_a_long_run(monkeypatch):
    monkeypatch.setenv("OLSIM_COMPILE", "never")
    assert modes(rounds=400, game={"kind": "experts", "experts": 10_000}) == {"python"}


def test_other_words_are_refused(command, monkeypatch):
    with pytest.raises(olsim.InputError, match=r"'compiled' should be .* but it is 'yes'"):
        modes(compiled="yes")
    monkeypatch.setenv("OLSIM_COMPILE", "1")
    done = command("play", "s.toml")
    assert done.exit_code == 2
    assert "OLSIM_COMPILE should be auto, always or never, but it is '1'" in done.stderr


def test_a_run_is_resumed_as_it_began(command):
    class Stop:
        @olsim.hookimpl
        def olsim_match_finished(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        modes(repeats=3, compiled="always", out="run", observers=[Stop()])
    assert json.loads(Path("run/run.json").read_text())["status"] == "interrupted"
    with pytest.raises(olsim.InputError, match="it was played with compiling"):
        modes(repeats=3, compiled=False, out="run", resume=True)
    assert modes(repeats=3, out="run", resume=True) == {"compiled"}


def test_a_short_run_that_proves_slow_offers_compiling(monkeypatch):
    monkeypatch.setattr("olsim.api.workflow._SLOW_SECONDS", 0)
    with pytest.warns(UserWarning, match="Try --compile"):
        modes()
