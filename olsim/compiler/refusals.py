"""The ways in which compiled code gives way to Python."""

from typing import NamedTuple

# A loop that gives up for this reason is compiled again, to broadcast along last axes too.
MISFIT = "it combines arrays of different shapes"


class Blocker(NamedTuple):
    """A line that must run in Python. `owner` is the qualified name of its function."""

    file: str
    line: int
    owner: str
    reason: str


class CannotCompile(Exception):
    """The rounds must run in Python, because of these `blockers`."""

    def __init__(self, *blockers: Blocker) -> None:
        super().__init__(*blockers)
        self.blockers = tuple(Blocker(*blocker) for blocker in blockers)

    @classmethod
    def because(cls, reason: str) -> "CannotCompile":
        """A refusal that belongs to no one line."""
        return cls(Blocker("", 0, "", reason))


class NeedsPython(CannotCompile):
    """Raised by running compiled code: this round must be played in Python."""


class CallsPython(CannotCompile):
    """The rounds are compiled, but for some calls of a library, which Python makes."""


class Recompiled(CannotCompile):
    """Raised by running compiled code, which has been replaced: the match must start again."""


class Disagreement(CannotCompile):
    """The code compiles, but its first rounds differed from Python's."""
