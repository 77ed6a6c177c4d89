"""Seeded random plugins, built from the operations that compile, for every game.

Their numbers are multiples of 1/16 between rounds, so that sums in any order are exact, and the two
modes must agree on every branch. A class holds several programs, of which a parameter picks one,
since most of the time goes to compiling what they share.

    python tests/generated_plugins.py [FIRST_SEED] CLASSES
"""

import queue
import random
import sys
import textwrap
import warnings
from collections import Counter

import numpy as np

import olsim
from olsim.compiler.codegen import build
from olsim.engine import runner
from olsim.engine.agreement import differences

# F is a float, I a whole number, B a truth value, V a vector of four floats, and P a place in one.
# A name in angle brackets is replaced by one of its forms, the first few of which nest no further.
LEAVES = {
    "F": "self.x | self.v[<P>] | given[<P>] | 0.5 | -1.25 | 0.0 | self.box.total | self.table[1, <P>]",
    "I": "self.t | self.n | self.whole | self.counts[<P>] | 3 | -2 | 0 | len(self.recent)",
    "B": "self.flag | True | self.t % 3 == 0 | given[0] > 0.4 | self.last is None",
    "V": "self.v | self.w | given | self.table[0] | self.table[:, 1] | self.w[::-1] | self.box.v | own",
    "P": "0 | 1 | -1 | self.t % 4 | self.whole % 4",
}
FORMS = {
    "F": """
        <F> + <F> | <F> - <I> | <F> * <F> | <F> / 4 | <I> / 8 | abs(<F>) | -<F> | <F> // 0.5 | <F> % 1.5
        min(<F>, <F>) | max(<I>, <F>) | <F> if <B> else <I> | <V>.sum() | <V>.max() | np.min(<V>)
        <V> @ <V> | sum(<V>) | np.median(<V>) | float(<B>) | self.bump(<F>) | self.box.add(<F>) | self.rate
        sum(z * <F> for z in <V> if z > 0) | max(self.recent) | sorted(<V>)[<P>] | <V>[<V> > 0].sum()
        np.mean(self.table) | <F> ** 2 | np.clip(<F>, -1, 2) | np.sign(<F>) | <F> / (self.t - 17)
        min(np.float64(<F>) / (self.t % 5), 3.0) | np.median(np.where(<V> > 1, np.nan, <V>))
        sum(self.queue) | self.queue[-1] | self.seen.get(<I> % 5, <F>) | sum(self.seen.values()) | self.scale(<F>)
        np.einsum("i,ij,j", <V>, self.table, <V>) | np.partition(<V>, 2)[<P>] | self.heap[0] | self.bump(**{"amount": <F>})
        sum(one.add(<F>) for one in self.pool) | self.named["x"] | self.seen[<I> % 2]
    """,
    "I": """
        <I> + <I> | <I> - <I> | <I> * <I> | <I> // 3 | <I> % 7 | <I> >> (self.t * 3) | <I> << 2 | <I> & <I>
        <I> ^ <I> | -<I> | abs(<I>) | int(<F>) | round(<F>) | <V>.argmax() | (<V> > 0).sum() | <B> + <B>
        max(<I>, <I>) | pow(2, self.t * 3) % 11 | math.floor(<F>) | np.argsort(<V>)[<P>] | <I> // (self.t - 21)
        len([z for z in <V> if z > <F>]) | self.counts.sum() | sum(self.counts) | self.tick()
        self.tally[<I> % 3] | max(self.seen, key=self.seen.get) | len(self.chosen) | sum(self.context) | self.tally.most_common(1)[0][1]
    """,
    "B": """
        <F> < <F> | <I> >= <I> | <F> == <I> | not <B> | <B> and <B> | <B> or <B> | (<V> > 0).any()
        all(z < 2 for z in <V>) | <I> in (0, 1, 3) | self.box is self.other | isinstance(<F>, float)
        np.isnan(<F>) | self.mode == "a" | isinstance(<I>, int) | <I> % 5 in self.seen | <I> % 4 in self.chosen
        self.context == (1, 0) | isinstance(self.pool[<I> % 2], Box)
    """,
    "V": """
        <V> + <V> | <V> - <F> | <F> * <V> | <V> * <V> | -<V> | np.abs(<V>) | np.maximum(<V>, <F>) | <V>.copy()
        np.where(<V> > <F>, <V>, <F>) | self.grown(<V>) | np.sort(<V>) | np.cumsum(<V>) | np.roll(<V>, <I> % 4)
        np.array([z + <F> for z in <V>]) | np.array([g * h for g, h in zip(<V>, <V>)]) | <V>[::-1]
        self.table @ <V> | self.table.sum(axis=0) | self.table.max(axis=1) | np.diag(self.table) | <V> * self.counts
        <V>[self.counts % 4] | np.full(4, float(<F>)) | <V> if <B> else <V> | <V>[:, None][:, 0]
        self.v if self.last is None else self.last | np.concatenate((<V>[:1], <V>[1:])) | sum(self.rows)
        np.einsum("ij,i->j", self.table, <V>) | self.named["v"] | np.r_[<V>[2:], <F>, <F>] + 0.0
    """,
    "P": "<I> % 4 | self.t // 6",
}
STATEMENTS = """
    self.x = <F> | self.x += <F> | self.n = <I> | self.n += <I> | self.whole = self.whole * 3 + <I> % 5
    self.flag = <B> | self.v = <V> + 0.0 | self.v += <V> | self.w -= <F> * <V> | self.w[:] = <V> | self.last = <V>
    self.v[<P>] = <F> | self.v[1:] += self.v[:-1] | self.w[<V> > 0] = <F> | self.table[<P>] = <V> | own += <V>
    self.table[:, <P>] *= <F> | self.table += self.table.T | self.table -= np.outer(<V>, <V>) | own = <V> * 1.0
    self.v, self.w = self.w, self.v | own = self.v | own = self.table[<P>] | self.box.v = self.w | self.counts[<P>] += 1
    self.bytes[<P>] = self.t * 9 | self.bytes += 77 | self.recent.append(<F>) | self.recent[0] = <F> | self.other = self.box
    self.rows.append(<V> * 1.0) | self.rows[-1] += <V> | self.other = Box() | self.other.add(<F>) | self.mode = "b"
    np.add(<V>, <V>, self.w) | self.x, self.n = <F>, <I> | self.v.sort() | self.last = given[:, None][:, 0]
    self.queue.append(tame(<F>)) | self.queue.appendleft(<I> % 4) | self.queue.rotate(<I> % 3) | self.seen[<I> % 5] = tame(<F>)
    self.seen.pop(<I> % 4 + 1, None) | self.tally[<I> % 3] += 1 | self.chosen.add(<I> % 4) | self.chosen.discard(<I> % 4)
    heapq.heappushpop(self.heap, tame(<F>)) | self.context = (*self.context, <I> % 2)[-(self.t % 3 + 1):] | self.pool.reverse()
    self.named["x"] = tame(<F>) | self.named["v"] = self.w | self.pool[<I> % 2] = Box() | self.seen = {k: z for k, z in self.seen.items() if k != <I> % 4 + 1}
"""
BLOCKS = [
    "if <B>:\n<S>",
    "if <B>:\n<S>\nelse:\n<S>",
    "for i in range(<I> % 3):\n    self.v[i] += i\n<S>",
    "for row in self.table:\n    row[<P>] = <F>\n<S>",
    "for i, z in enumerate(<V>):\n    if z > <F>:\n        break\n    self.w[i] = z\nelse:\n<S>",
    "j = 0\nwhile j < <I> % 4:\n    j += 1\n    if <B>:\n        continue\n    self.x += j",
    "with np.errstate(all='ignore'):\n<S>",
    "for k, z in self.seen.items():\n    self.w[k % 4] += z * <F>",
    "kept = <F>\ndef inner(z):\n    nonlocal kept\n    kept += z\n    return kept\nself.x = inner(<F>) - inner(1) + kept",
]
TEMPLATE = """
import collections, heapq, math
import numpy as np
import olsim

def tame(number):
    if not abs(number) < 8:
        return 0.25
    return number if isinstance(number, int) else math.floor(number * 16) / 16

class Box:
    def __init__(self):
        self.total, self.v = 0, np.ones(4)

    def add(self, amount):
        self.total = tame(self.total + amount)
        return self.total

class Least:
    total = 1.0

    def add(self, amount):
        self.total = min(self.total, tame(amount))
        return self.total

class Generated(olsim.{base}):
    program: int = 0

    def start(self, game):
        STARTED.put(self)
        self.words = game.candidates() if self.plays == "guessing" else None
        self.queue, self.tally = collections.deque([0.5], 3), collections.Counter([1])
        self.seen, self.named, self.chosen = {{0: 0.5, 1: 1}}, {{"x": 0.0, "v": np.ones(4)}}, {{1}}
        self.heap, self.context, self.pool = [0.0, 0.5, 1.0], (), [Box(), Least()]
        self.scale = lambda z: z * self.flag
        self.t, self.n, self.x, self.whole, self.flag, self.mode = 0, 1, 0, np.int64(5), False, "a"
        self.v, self.w, self.table, self.last = np.zeros(4), np.arange(4.0), np.eye(4), None
        self.counts, self.bytes = np.arange(4), np.zeros(4, np.uint8)
        self.recent, self.rows, self.box, self.other = [0.5], [np.ones(4)], Box(), Box()

    @property
    def rate(self):
        return self.x / 2

    def bump(self, amount):
        self.v[0] += 1
        self.x += 0.5
        return amount

    def tick(self):
        self.n += 1
        return self.n

    def grown(self, vector):
        self.w += 0.25
        return vector

    def step(self, given):
        self.t += 1
        own = np.zeros(4)
        if self.t == 1:  # So all the programs start from the same types.
            return
{body}
        self.x, self.n = tame(self.x), self.n % 1000
        self.recent, self.rows = [tame(z) for z in self.recent[-3:]], self.rows[-2:]
        for array in [self.v, self.w, self.box.v] + self.rows:
            array[:] = np.floor(np.where(abs(array) < 8, array, 0.25) * 16) / 16
        self.table[:] = np.floor(np.where(abs(self.table) < 8, self.table, 0.25) * 16) / 16
        if self.last is not None and not (abs(self.last) < 8).all():
            self.last = None
{methods}
"""
_DYADIC = np.random.default_rng(0).integers(0, 17, (24, 4)) / 16
_ROWS = {"kind": "replay", "file": (_DYADIC, _DYADIC[:, 0])}
_CLASS = {"kind": "classification", "class": {"kind": "thresholds", "points": 4}}
_CONVEX = {"kind": "convex", "loss": "squared", "dimension": 4}
# The game, the other player, and the methods that join the generated step to the game.
ROLES = {
    "ExpertsLearner": (
        "experts",
        {"kind": "replay", "file": _DYADIC},
        "def predict(self): return np.eye(4)[self.v.argmax()]\n"
        "def update(self, losses): self.step(losses)",
    ),
    "ExpertsAdversary": (
        {"kind": "experts", "experts": 4},
        "ftl",
        "def respond(self, t, weights): self.step(np.ceil(weights)); return (self.v > 0) * 1.0",
    ),
    "ConvexLearner": (
        _CONVEX,
        _ROWS,
        "def predict(self, x): return self.w\ndef update(self, x, y, feedback): self.step(x)",
    ),
    "ConvexAdversary": (
        _CONVEX | {"loss": "hinge"},
        "perceptron",
        "def show(self, t): return self.v\n"
        "def respond(self, t, w): self.step(w); return 1.0 if self.flag else -1.0",
    ),
    "ClassificationLearner": (
        _CLASS,
        "contrarian",
        "def predict(self, x): return float(self.v[x] > 0)\n"
        "def update(self, x, y): self.step(np.full(4, x - y / 2))",
    ),
    "ClassificationAdversary": (
        _CLASS,
        "hedge",
        "def show(self, t): return self.v.argmin()\n"
        "def respond(self, t, p): self.step(np.full(4, t / 16)); return int(self.flag)",
    ),
    "GuessingLearner": (
        "guessing",
        "absurdle",
        "def predict(self): return self.t % 7 + int(self.v.argmax())\n"
        "def update(self, guess, pattern): self.step(np.full(4, pattern % 16 / 16))",
    ),
    "GuessingAdversary": (
        "guessing",
        "consistent",
        "def respond(self, t, guess):\n"
        "    self.step(guess[:4] % 16 / 16)\n"
        "    replies, counts = self.words.split(guess)\n"
        "    reply = replies[min(counts.argmax(), self.v.argmax())]\n"
        "    self.words.restrict(guess, reply)\n"
        "    return reply",
    ),
}


def _forms(text):
    return [form.strip() for line in text.strip().splitlines() for form in line.split(" | ")]


def _filled(form, choose, depth):
    while "<" in form and (at := [form.find(f"<{k}>") for k in "FIBVPS" if f"<{k}>" in form]):
        kind = form[min(at) + 1]
        if kind == "S":
            part = textwrap.indent(_statement(choose, depth=0), "    ")
        else:
            nests = depth > 0 and choose.random() < 0.6
            part = choose.choice(_forms((FORMS if nests else LEAVES)[kind]))
            part = f"({_filled(part, choose, depth - 1)})"
        form = form.replace(f"<{kind}>", part, 1)
    return form


def _statement(choose, depth):
    compound = depth > 0 and choose.random() < 0.3
    return _filled(choose.choice(BLOCKS if compound else _forms(STATEMENTS)), choose, 2)


def source_of(seed, programs):
    choose, base, bodies = random.Random(seed), list(ROLES)[seed % len(ROLES)], []
    for number in range(programs):
        lines = "\n".join(_statement(choose, 1) for _ in range(choose.randint(2, 4)))
        bodies.append(f"if self.program == {number}:\n{textwrap.indent(lines, '    ')}")
    body, methods = textwrap.indent("\n".join(bodies), " " * 8), ROLES[base][2]
    return base, TEMPLATE.format(base=base, body=body, methods=textwrap.indent(methods, "    "))


def _played(player, started, *, compiled):
    """The match's record, the plugin as it ended, and the notices."""
    game, other, _ = ROLES[type(player).__base__.__name__]
    players = [[player], [other]][:: 1 if hasattr(player, "update") else -1]
    with warnings.catch_warnings(record=True) as notices:
        warnings.simplefilter("always", UserWarning)
        results = olsim.play(
            game=game,
            learners=players[0],
            adversaries=players[1],
            rounds=24,
            compiled=compiled and "always",
        )
    *_, last = (started.get() for _ in range(started.qsize()))
    return results.as_json()["matches"][0], last, [str(notice.message) for notice in notices]


def try_class(seed, programs, monkeypatch, *, speed_level=0, resumes=True):
    """How each program's compiled match went. It "disagrees" unless it is the same as Python's.

    Unless it `resumes`, Python plays on from a round that it is given, which saves compiling again.
    """
    _, source = source_of(seed, programs)
    space = {"__name__": f"generated{seed}", "STARTED": (started := queue.SimpleQueue())}
    exec(compile(source, f"<generated {seed}>", "exec"), space)
    monkeypatch.setattr(runner, "CHECKED_ROUNDS", 0)  # The compiler is on trial, not its guard.
    monkeypatch.setattr(build, "SPEED_LEVEL", speed_level)
    if not resumes:
        monkeypatch.setattr(runner, "_MOST_REDONE_ROUNDS", 0)
        monkeypatch.setattr(runner, "role_with", lambda *given: None)
    for program in range(programs):
        player = space["Generated"](program=program)
        fast, fast_state, notices = _played(player, started, compiled=True)
        plain, plain_state, _ = _played(player, started, compiled=False)
        alike = (fast["error"], fast["rounds"]) == (plain["error"], plain["rounds"])
        loss = fast["loss"] == plain["loss"] or abs(fast["loss"] - plain["loss"]) < 1e-9
        if (found := differences(fast_state, plain_state)) or not (alike and loss):
            yield f"disagrees: seed {seed}, program {program}, {[one[1:] for one in found]}"
        elif fast["error"] or fast["mode"] == "compiled":
            yield "fails alike" if fast["error"] else "compiled"
        else:
            yield "gives way, alike: " + notices[-1].split(": ", 1)[1].split("\n")[0]


if __name__ == "__main__":
    import pytest

    first, count = (0, *map(int, sys.argv[1:]))[-2:]
    outcomes = Counter()
    for seed in range(first, first + count):
        with pytest.MonkeyPatch.context() as monkeypatch:
            # LLVM's optimiser takes most of the time, so only one class in 9 meets it.
            programs, level = (24, 0) if seed % 9 else (8, build.SPEED_LEVEL)
            how = {"speed_level": level, "resumes": seed % 9 == 1}
            found = Counter(try_class(seed, programs, monkeypatch, **how))
        print(f"seed {seed}: {dict(found)}", file=sys.stderr, flush=True)
        outcomes += found
    print(*(f"{count:6}  {outcome}" for outcome, count in outcomes.most_common()), sep="\n")
