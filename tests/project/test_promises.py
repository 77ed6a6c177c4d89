"""What has been released keeps working: its names, flags and fields, and its saved runs."""

import dataclasses
import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import olsim
from olsim.certificate import Certificate
from olsim.cli import main
from olsim.core.parameters import parameters_of
from olsim.registry.hooks import MatchLabel
from olsim.scenario.sweep_point import TopLevel

HERE = Path(__file__).parent
PAGES = runpy.run_path(str(HERE.parents[1] / "docs" / "generate.py"))
SCENARIOS = HERE.parents[1] / "scenarios"


def with_each_argument(prefix, call):
    """A line for the name, and one for each argument, so that adding one breaks nothing."""
    name, _, arguments = call.removesuffix(")").partition("(")
    yield prefix + name
    keyword_only = False
    for position, argument in enumerate(
        arguments.replace("(), ", "[], ").split(", ") if arguments else ()
    ):
        keyword_only |= argument.startswith("*")
        if argument != "*":
            yield f"{prefix}{name} {'keyword' if keyword_only else position + 1} {argument}"


def offered(command):
    for call, _, members in PAGES["python_api"]():
        yield from with_each_argument("python ", call)
        for member in members:
            yield from with_each_argument(f"python {call}.", member)
    for name in olsim.bounds.__all__:
        if inspect.isfunction(function := getattr(olsim.bounds, name)):
            yield from with_each_argument("python bounds.", name + PAGES["arguments_of"](function))
    for call in PAGES["hook_calls"]():
        yield from with_each_argument("hook ", call)
    yield from (f"hook match.{field.name}" for field in dataclasses.fields(MatchLabel))
    for name, entry in main.commands.items():
        yield f"command {name}"
        for parameter in entry.params:
            flags = [*parameter.opts, *parameter.secondary_opts]
            yield from (f"command {name} {flag}" for flag in flags if flag.startswith("-"))
    yield from (f"scenario {key}" for key in parameters_of(TopLevel))
    for entry in PAGES["built_ins"]():
        name = f"{entry['role']} {entry['kind']}"
        yield from (f"{entry['role']} {kind}" for kind in (entry["kind"], *entry["aliases"]))
        yield from (f"{name} plays {game}" for game in entry["games"])
        yield from (f"{name} {parameter['name']}" for parameter in entry["parameters"])
    played = command("play", SCENARIOS / "perceptron.toml", "--json", "--no-compile").json
    attacked = command(
        "attack", SCENARIOS / "halving.toml", "--json", "--set", "game.class.points=2"
    ).json
    objects = {
        "play": played,
        "match": played["matches"][0],
        "guarantee": played["matches"][0]["guarantees"][0],
        "certificate": played["certificates"][0],
        "attack": attacked["matches"][0].keys() - played["matches"][0].keys(),
        "dimension": command("dimension", SCENARIOS / "soa.toml", "--json").json,
    }
    assert {field.name for field in dataclasses.fields(Certificate)} <= set(objects["certificate"])
    yield from (f"json {name} {field}" for name, fields in objects.items() for field in fields)


def test_the_public_surface_is_exactly_the_listed_one(command):
    now, listed = set(offered(command)), set((HERE / "released.txt").read_text().splitlines())
    Path("released.txt").write_text("".join(f"{line}\n" for line in sorted(now)))
    assert sorted(listed - now) == [], "These were released, so they must keep working."
    assert sorted(now - listed) == [], f"If these are meant, copy {Path('released.txt').absolute()}"


def test_a_run_of_format_1_opens_and_is_drawn(command):
    results = olsim.load(HERE / "format-1")
    assert results.info["format"] == 1
    assert list(results.matches["learner"]) == ["hedge", "hedge", "ftl", "ftl"]
    assert list(results.curves.groupby("match")["regret"].last()) == list(results.matches["regret"])
    assert "held" in set(results.guarantees["verdict"])
    assert results.decisions["weights"][0] == pytest.approx([0.5, 0.5])
    assert len(results.bounds) > 0
    assert results.certificates["bound"].between(0, 1).all()
    assert command("report", HERE / "format-1", "--out", "drawn").exit_code == 0
    assert "hedge" in Path("drawn/report.html").read_text()


def test_help_imports_nothing_heavy():
    call = [sys.executable, "-X", "importtime", "-m", "olsim", "--help"]
    done = subprocess.run(call, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported & {"numba", "numpy", "pandas", "torch"} == set()
