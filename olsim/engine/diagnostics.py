"""Says which player a failure or a refusal to compile belongs to, and on which line."""

import inspect
import linecache
import sysconfig
import traceback
from pathlib import Path
from typing import Any

import olsim
from olsim.compiler.refusals import Blocker, CannotCompile
from olsim.core.boundary import WrongType
from olsim.core.copies import plugins_within
from olsim.core.signatures import misfit
from olsim.engine.factory import MatchFactory
from olsim.errors import InputError, MatchError
from olsim.games.fouls import InvalidMove
from olsim.games.reductions import Reduction

_CORE = str(Path(olsim.__file__).parent) + "/"
_LIBRARIES = ("site-packages", "dist-packages", "<frozen", sysconfig.get_path("stdlib"))


def failure(error: BaseException, factory: MatchFactory, when: str) -> str:
    """`when` is such as "in round 7"."""
    role, place = None, ""
    if isinstance(error, InvalidMove | WrongType):
        role = _role_of(error.method)
        place = _definition(factory.players[role], error.method)
    else:
        owners = {
            id(part): r for r, player in factory.players.items() for part in plugins_within(player)
        }
        for frame, line in traceback.walk_tb(error.__traceback__):
            file, owner = frame.f_code.co_filename, owners.get(id(frame.f_locals.get("self")))
            role = role or owner
            in_library = any(mark in file for mark in _LIBRARIES)
            if not file.startswith(_CORE) and (owner or not in_library):
                place = _place(file, line)
    if role is None and isinstance(error, TypeError) and not place:
        for suspect, player in factory.players.items():
            if problem := next(filter(None, map(misfit, plugins_within(player))), None):
                role, error = suspect, MatchError(problem)
                break
    who = f"The {role} '{factory.spec.names[role]}'" if role else _both(factory)
    plain = isinstance(error, MatchError | InputError | WrongType)
    cause = str(error) if plain else f"{type(error).__name__}: {error}".removesuffix(": ")
    if "read-only" in cause:
        cause += ". What the other player gave is not yours to change: make a copy"
    if isinstance(error, MatchError) and not isinstance(error, InvalidMove):
        place = ""  # The plugin has said it in its own words.
    return f"{who} failed {when}: {cause.rstrip('.')}.{place}"


def fallback(refusal: CannotCompile, factory: MatchFactory) -> str:
    """The notice for a match that runs uncompiled, with every line that is to blame."""
    roles = {_role_with(blocker, factory) for blocker in refusal.blockers}
    role = roles.pop() if len(roles) == 1 else None
    who = f"The {role} '{factory.spec.names[role]}'" if role else _both(factory)
    causes = [
        f"{blocker.reason}.{_place(blocker.file, blocker.line) if blocker.file else ''}"
        for blocker in refusal.blockers
    ]
    return f"{who} runs uncompiled, which is slower: " + "\nAlso, ".join(causes)


def _role_of(method: str) -> str:
    return "learner" if method in ("predict", "update") else "adversary"


def _role_with(blocker: Blocker, factory: MatchFactory) -> str | None:
    """The player whose class holds the function, or else whose file does."""
    classes = [
        (role, cls)
        for role, player in reversed(factory.players.items())
        for part in plugins_within(player)
        for cls in type(part).__mro__
    ]
    by_class = (role for role, cls in classes if blocker.owner.startswith(f"{cls.__qualname__}."))
    by_file = (
        role
        for role, cls in classes
        for member in vars(cls).values()
        if inspect.isfunction(member) and member.__code__.co_filename == blocker.file
    )
    return next(by_class, None) or next(by_file, None)


def _both(factory: MatchFactory) -> str:
    names = factory.spec.names
    return f"The match of '{names['learner']}' against '{names['adversary']}'"


def _definition(player: Any, method: str) -> str:
    while isinstance(player, Reduction):
        player = player.learner
    code = getattr(getattr(player, method, None), "__code__", None)
    return _place(code.co_filename, code.co_firstlineno) if code else ""


def _place(file: str, line: int) -> str:
    path = Path(file)
    shown = path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
    source = linecache.getline(file, line).strip()
    return f"\n  {shown}, line {line}" + (f": {source}" if source else "")
