"""What import contracts cannot see: code outside the games never asks which game it serves."""

import ast
from pathlib import Path

import pytest

import olsim
from olsim.registry.catalogue import Catalogue

ROOT = Path(__file__).parents[2]
SOURCES = [p for name in ("olsim", "plugins") for p in sorted((ROOT / name).rglob("*.py"))]
GAMES = {cls.kind for cls in Catalogue().offered("game") if cls.__module__.startswith("olsim.")}
CLASSES = {
    name
    for name in olsim.__all__
    if getattr(getattr(olsim, name), "__module__", "").split(".")[2:3] in [[g] for g in GAMES]
}
MOST_FILES = 23


def games_asked_for(source):
    """The names of games that it compares with or looks up by, and the games' classes in it."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            constants = [part for part in ast.walk(node) if isinstance(part, ast.Constant)]
            yield from (part.value for part in constants if part.value in GAMES)
        elif isinstance(node, ast.Dict):
            keys = {key.value for key in node.keys if isinstance(key, ast.Constant)} & GAMES
            yield from keys if len(keys) > 1 else ()  # "experts" alone is also a key of a game.
        elif (name := getattr(node, "id", getattr(node, "attr", None))) in CLASSES:
            yield name


@pytest.mark.parametrize(
    "source",
    [
        'game.kind == "convex"',
        'kind not in ("experts", 1)',
        '{"experts": 1, "guessing": 2}[kind]',
        "isinstance(game, olsim.ConvexGame)",
    ],
)
def test_asking_for_a_game_is_noticed(source):
    assert list(games_asked_for(source))


def test_only_a_games_own_folders_name_it():
    outside = [path for path in SOURCES if not GAMES & set(path.relative_to(ROOT).parts)]
    found = {
        str(path.relative_to(ROOT)): names
        for path in outside
        if "games" not in path.relative_to(ROOT).parts
        and (names := list(games_asked_for(path.read_text("utf-8"))))
    }
    assert found == {}


def test_no_folder_is_long():
    sizes = {path.parent: len(list(path.parent.glob("[!_]*.py"))) for path in SOURCES}
    assert {folder: size for folder, size in sizes.items() if size > MOST_FILES} == {}
