"""Certificates on MNIST beside the published ones: python benchmarks/mnist.py FILE [CASE ...]

FILE is an .npz file or a folder of IDX files, with the test images. Each saved network is loaded
again and scored on those, and each kl bound is worked out a second time with SciPy. For other
images, such as Fashion-MNIST, --other-images leaves out MNIST's published bounds and targets.
"""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import torch
from scipy.optimize import brentq
from scipy.special import rel_entr

from olsim import load_predictor
from olsim.certify.neural import certify_document
from olsim.certify.neural.data.images import read_images
from olsim.scenario import Document
from olsim.storage.folder import RunFolder
from olsim.storage.run import save

SCENARIOS = Path(__file__).parents[1] / "scenarios"
EDGES = "model.kind=edges"
# The scenario, changes to it, the published bound, and the bound that must be reached.
CASES: dict[str, tuple[str, list[str], float, float]] = {
    "learnt": ("mnist", [], 0.0155, 0.010),
    "data-free": ("mnist-data-free", [], 0.116, 0.20),
    "recursive": ("mnist-data-free", ["prior.kind=recursive"], 0.116, 0.20),
    "compression": ("mnist-compression", [], 0.46, 0.46),
    "data-free-edges": ("mnist-data-free", [EDGES], 0.116, 0.20),
    "recursive-edges": ("mnist-data-free", [EDGES, "prior.kind=recursive"], 0.116, 0.20),
    "compression-edges": ("mnist-compression", [EDGES], 0.46, 0.46),
}


def inverse(q: float, budget: float) -> float:
    return brentq(lambda p: rel_entr(q, p) + rel_entr(1 - q, 1 - p) - budget, q, 1 - 1e-12)


def recomputed(certificate: dict[str, Any]) -> float:
    q, n, details = certificate["empirical"], certificate["n"], certificate["details"]
    tuning = math.log(details["tries"]) + details.get("settings_bits", 0) * math.log(2)
    costs = [tuning - math.log(share) for share in certificate["ledger"].values()]
    if certificate["theorem"] == "occam":
        return inverse(q, (details["kl"] + costs[0]) / n)
    q = inverse(q, costs[1] / details["draws"])
    return inverse(q, (details["kl"] + costs[0] + math.log(2 * math.sqrt(n))) / n)


def run(case: str, file: Path, device: str, other_images: bool) -> list[str]:
    """Prints the case's rows, and returns what is wrong with them."""
    scenario, changes, published, target = CASES[case]
    target = 1.0 if other_images else target
    document = Document.read(SCENARIOS / f"{scenario}.toml").override(changes)
    document.assign("data.file", file, "FILE")
    test = read_images(file).test
    if test is None:
        sys.exit(f"{file} has no test images.")
    with tempfile.TemporaryDirectory() as path, RunFolder.create(path) as folder:
        cpu, wall = time.process_time(), time.monotonic()
        results = certify_document(document, device, lambda: folder)
        cpu, wall = time.process_time() - cpu, time.monotonic() - wall
        save(results, folder)
        reloaded = (load_predictor(path, device=device).predict(test[0], 1) != test[1]).mean()
    first, *others = results.info["certificates"]
    for name, c in [(case, first), *(("  test-set bound", other) for other in others)]:
        row = f"{name:18} {math.ceil(c['bound'] * 1e4) / 1e4:7.4f} {c['empirical']:9.4f}"
        row += f" {c['test_risk']:7.4f} {c['n']:6} {c['delta']:7.4f}"
        if c is first:
            size = c["details"].get("bits", 0) // 8 or "-"
            row += f" {c['details']['kl']:7.1f} {size:>5} {c['details'].get('settings_bits', 0):8}"
            row += f" {'-' if other_images else published:>9} {cpu:6.0f} {wall:6.0f}"
        print(row, flush=True)
    noise = 5 * math.sqrt(2 * max(reloaded, 1e-3) / len(test[1]))
    faults = {
        f"the bound is above {target}": first["bound"] > target,
        "delta is above 0.035": math.fsum(first["ledger"].values()) > 0.035 * (1 + 1e-12),
        "the saved network has another test error": abs(reloaded - first["test_risk"]) > noise,
        "the test error is well above the bound": reloaded > first["bound"] + noise,
        "SciPy finds another bound": first["theorem"] != "recursive"
        and not math.isclose(recomputed(first), first["bound"], rel_tol=1e-6),
    }
    return [f"{case}: {fault}" for fault, found in faults.items() if found]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"from {', '.join(CASES)}")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--other-images", action="store_true")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - CASES.keys():
        parser.error(f"there is no case {unknown.pop()}; choose from {', '.join(CASES)}")
    torch.set_num_threads(arguments.threads)
    print(
        f"{'case':18} {'bound':>7} {'empirical':>9} {'test':>7} {'n':>6} {'delta':>7} {'KL':>7}"
        f" {'bytes':>5} {'settings':>8} {'published':>9} {'CPU s':>6} {'wall s':>6}"
    )
    file, cases = arguments.file.absolute(), arguments.cases or CASES
    device, other_images = arguments.device, arguments.other_images
    if faults := [fault for case in cases for fault in run(case, file, device, other_images)]:
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
