"""Whole experiments of many short matches, beside NumPy, JAX and C over the same repeats.

olsim's time is all of `olsim.play`, warm, up to `.matches` and `.curves`. Each peer keeps the
regret or the loss at 200 rounds, with draws of its own. Each time is the best of several, in CPU
seconds.
"""

import ctypes
import importlib.util
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
from speed import MyHedge

import olsim

ETA, RECORD, NOISE, TURNS = 0.05, 200, 0.1, 5
SIZES = [(2, 1000, 1000), (10, 1000, 1000), (2, 300, 10_000), (10, 300, 10_000), (100, 100, 10_000)]
os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"


def means_of(width):
    return np.linspace(0.3, 0.7, width)


def played(game, learner, adversary, column):
    def play(width, repeats, rounds):
        players = {"learners": [learner], "adversaries": [adversary(width)]}
        keys = {"game": game(width), "rounds": rounds, "repeats": repeats, "record": RECORD}
        results = olsim.play(**players, **keys, compiled="always")
        assert len(results.curves) > repeats
        return results.matches[column].to_numpy()

    return play


def hedge(learner):
    return played(
        lambda width: {"kind": "experts"},
        {"kind": learner, "eta": ETA},
        lambda width: {"kind": "bernoulli", "means": means_of(width).tolist()},
        "regret",
    )


def descent(comparator):
    return played(
        lambda width: {
            "kind": "convex",
            "loss": "hinge",
            "dimension": width,
            "comparator": comparator,
        },
        {"kind": "ogd", "eta": ETA},
        lambda width: {"kind": "label-noise", "noise": NOISE},
        "loss",
    )


def numpy_hedge(width, repeats, rounds):
    rng, means = np.random.default_rng(0), means_of(width)[:, None]
    totals, paid, curves = np.zeros((width, repeats)), np.zeros(repeats), []
    for t in range(1, rounds + 1):
        weights = np.exp(-ETA * (totals - totals.min(axis=0)))
        losses = rng.random(totals.shape) < means
        paid += (weights * losses).sum(axis=0) / weights.sum(axis=0)
        totals += losses
        if t % (rounds // RECORD) == 0:
            curves.append(paid - totals.min(axis=0))
    return np.array(curves)[-1]


def numpy_descent(width, repeats, rounds):
    rng, w, paid, curves = np.random.default_rng(0), np.zeros((width, repeats)), 0.0, []
    for t in range(1, rounds + 1):
        x = rng.standard_normal(w.shape)
        x /= np.sqrt(np.einsum("ij,ij->j", x, x))
        y = np.where((x.sum(axis=0) >= 0) != (rng.random(repeats) < NOISE), 1.0, -1.0)
        short = 1 - y * np.einsum("ij,ij->j", w, x)
        paid = paid + np.maximum(short, 0)
        w += ETA * y * (short > 0) * x
        if t % (rounds // RECORD) == 0:
            curves.append(paid)
    return np.array(curves)[-1]


def jax_hedge():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def match(key, width, rounds):
        def play(state, key):
            totals, paid = state
            losses = jax.random.uniform(key, (width,)) < means_of(width)
            return (totals + losses, paid + jax.nn.softmax(-ETA * totals) @ losses), None

        def stretch(state, key):
            state, _ = jax.lax.scan(play, state, jax.random.split(key, rounds // RECORD))
            return state, state[1] - state[0].min()

        return jax.lax.scan(stretch, (jnp.zeros(width), 0.0), jax.random.split(key, RECORD))[1]

    every = jax.jit(jax.vmap(match, (0, None, None)), static_argnums=(1, 2))
    return lambda width, repeats, rounds: np.asarray(
        every(jax.random.split(jax.random.key(0), repeats), width, rounds)
    )[:, -1]


def c_hedge(folder):
    library, flags = Path(folder, "repeats.so"), "-O3 -march=native -ffast-math -shared -fPIC"
    source = Path(__file__).with_name("repeats.c")
    subprocess.run(["cc", *flags.split(), source, "-o", library, "-lm"], check=True)
    loop = ctypes.CDLL(str(library)).hedge

    def play(width, repeats, rounds):
        means, curves = means_of(width), np.zeros((repeats, RECORD))
        sizes = map(ctypes.c_long, (width, repeats, rounds, RECORD))
        loop(*sizes, ctypes.c_double(ETA), means.ctypes, curves.ctypes)
        return curves[:, -1]

    return play


def race(name, size, ours, peers, turns=TURNS):
    ways, seconds, answers = [ours, *peers], [], []
    for _ in range(turns + 1):
        seconds.append([])
        for way in ways:
            began = time.process_time()
            answers.append(way(*size))
            seconds[-1].append(time.process_time() - began)
    for other in answers[1 : len(ways)]:
        error = np.sqrt((answers[0].var() + other.var()) / size[1])
        assert abs(answers[0].mean() - other.mean()) < 5 * error
    own, *theirs = np.min(seconds[1:], axis=0)
    each = own / size[1] / size[2] * 1e9
    ratios = "".join(f"{peer / own:>8.2f}" for peer in theirs)
    print(f"{name:<22}{size[0]:>6}{size[1]:>9,}{size[2]:>8,}{each:>10.0f}{ratios}", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        peers = {"NumPy": numpy_hedge, "C": c_hedge(folder)}
        peers |= {"JAX": jax_hedge()} if importlib.util.find_spec("jax") else {}
        names = "".join(f"{name:>8}" for name in peers)
        print(f"{'Times their speed':<22} width  repeats  rounds  ns/round{names}")
        for size in SIZES:
            race("Hedge", size, hedge("hedge"), peers.values())
    for size in SIZES:
        race("MyHedge", size, hedge(MyHedge), [numpy_hedge])
    for size in SIZES:
        race("OGD", size, descent("none"), [numpy_descent], turns=2)
    race("OGD and its comparator", (10, 100, 1000), descent("best-fixed"), [numpy_descent], turns=2)


if __name__ == "__main__":
    main()
