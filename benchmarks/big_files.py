"""From a LIBSVM file with a million columns to a trained Perceptron, against scikit-learn.

Usage: python benchmarks/big_files.py [MEGABYTES]

Each figure is the CPU time of a process of its own, after its imports and with a warm compiler
cache. olsim's is the whole of `olsim.play`, which reads, hashes, plays and records,
for each setting of `comparator`. By default it is sought in the smaller file only.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

COLUMNS, PER_ROW, BYTES_PER_ROW = 1_000_000, 40, 558


def write(path: Path, rows: int) -> None:
    """Rows like text: some columns are common and most are rare. A tenth of the labels is wrong."""
    rng = np.random.default_rng(0)
    hidden = rng.standard_normal(COLUMNS + 1)
    edges = np.geomspace(100, COLUMNS, PER_ROW).astype(int)
    pattern = "%+d" + " %d:%.6f" * PER_ROW + "\n"
    with path.open("w") as file:
        for first in range(0, rows, 10_000):
            count = min(10_000, rows - first)
            indices = rng.integers(np.append(0, edges[:-1]), edges, (count, PER_ROW)) + 1
            values = rng.random((count, PER_ROW))
            labels = np.sign((hidden[indices] * values).sum(axis=1))
            labels[rng.random(count) < 0.1] *= -1
            pairs = np.stack([indices, values], axis=2).reshape(count, -1)
            file.writelines(pattern % tuple(row) for row in np.c_[labels, pairs].tolist())


def with_olsim(path: Path, comparator: str) -> tuple[float, float]:
    import olsim

    def play(file: Path, kind: str | None) -> olsim.Results:
        return olsim.play(
            game={"kind": "convex", "loss": "hinge", "dimension": COLUMNS, "comparator": kind},
            learners=["perceptron"],
            adversaries=[{"kind": "replay", "file": file}],
        )

    play(path.with_name("warm.svm"), "none")
    began = time.process_time()
    (match,) = play(path, comparator or None).as_json()["matches"]
    seconds = time.process_time() - began
    assert match["mode"] == "compiled", match["error"]
    return seconds, match["loss"]


def with_sklearn(path: Path) -> tuple[float, float]:
    from sklearn.datasets import load_svmlight_file
    from sklearn.linear_model import Perceptron

    began = time.process_time()
    features, labels = load_svmlight_file(path, n_features=COLUMNS, zero_based=False)
    # Its reader gives 64-bit indices, which its Perceptron does not take.
    features.indices, features.indptr = (
        part.astype(np.int32) for part in (features.indices, features.indptr)
    )
    model = Perceptron(fit_intercept=False, shuffle=False, max_iter=1, tol=None)
    model.fit(features, labels)
    return time.process_time() - began, float(np.linalg.norm(model.coef_))


def olsim_norm(path: Path) -> float:
    """The norm of the trained weights, which are too many for a run's results to list."""
    from olsim.engine.match import Match
    from olsim.scenario import Document, Scenario

    scenario = {
        "game": {"kind": "convex", "loss": "hinge", "dimension": COLUMNS, "comparator": "none"},
        "learner": [{"kind": "perceptron"}],
        "adversary": [{"kind": "replay", "file": str(path)}],
    }
    match = Match(Scenario(Document(scenario)).specs[0])
    match.play()
    return float(np.linalg.norm(match.runner.loop.learner.w))


def measure(who: str, path: Path) -> dict[str, float]:
    call = [sys.executable, __file__, "--one", who, str(path)]
    return json.loads(subprocess.run(call, stdout=subprocess.PIPE, check=True).stdout)


def one(who: str, path: Path) -> None:
    seconds, norm = with_sklearn(path) if who == "scikit-learn" else with_olsim(path, who)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    if who == "none":
        norm = olsim_norm(path)
    print(json.dumps({"seconds": seconds, "peak": megabytes, "norm": norm}))


def main() -> None:
    if sys.argv[1:2] == ["--one"]:
        return one(sys.argv[2], Path(sys.argv[3]))
    rows = int(float(sys.argv[1] if sys.argv[1:] else 200) * 1e6 / BYTES_PER_ROW)
    print(
        "     MB      rows  sklearn s  default s   none s  best-fixed s  peak MB (sklearn, olsim)"
    )
    seconds = []
    with tempfile.TemporaryDirectory() as folder:
        write(Path(folder, "warm.svm"), 1000)
        for count in (rows // 10, rows // 10 * 10):
            write(path := Path(folder, "rows.svm"), count)
            peer, default, bare, whole = (
                measure(w, path) for w in ("scikit-learn", "", "none", "best-fixed")
            )
            assert np.isclose(peer["norm"], bare["norm"], rtol=1e-9), "the weights differ"
            seconds.append(bare["seconds"])
            print(
                f"{path.stat().st_size / 1e6:7.0f} {count:9,} {peer['seconds']:10.2f} "
                f"{default['seconds']:10.2f} {bare['seconds']:8.2f} {whole['seconds']:13.2f} "
                f"{peer['peak']:17.0f} {default['peak']:7.0f}",
                flush=True,
            )
    print(
        f"With no comparator, ten times the rows took {seconds[1] / seconds[0]:.1f} times as long."
    )


if __name__ == "__main__":
    main()
