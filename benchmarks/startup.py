"""Each command of the tour, with empty caches and with warm ones, beside two imports."""

import os
import shlex
import sys
import tempfile

from commands import OLSIM, SCENARIOS, measured

TURNS = 2


def main() -> None:
    tour = (SCENARIOS.parent / "docs" / "tour.md").read_text("utf-8").splitlines()
    calls = [
        shlex.split(line)[1:] for line in tour if line.startswith("olsim ") and "#" not in line
    ]
    imports = min(measured([sys.executable, "-c", "import numba, pandas"])[0] for _ in range(7))
    print(f"import numba, pandas: {imports:.2f} s")
    print(f"{'Times that':<44}{'first':>7}{'second':>8}")
    for command, file, *flags in calls:
        turns = []
        for _ in range(TURNS):
            with tempfile.TemporaryDirectory() as folder:
                caches = {"OLSIM_CACHE": f"{folder}/loops", "NUMBA_CACHE_DIR": f"{folder}/kernels"}
                options = {"cwd": folder, "env": os.environ | caches | {"OLSIM_COMPILE": "auto"}}
                call = [*OLSIM, command, SCENARIOS.parent / file, *flags]
                turns.append([measured(call, **options)[0] for _ in range(2)])
        first, second = (min(column) / imports for column in zip(*turns, strict=True))
        print(f"{command} {file:<{43 - len(command)}}{first:>7.1f}{second:>8.1f}", flush=True)
    print(f"olsim --help: {min(measured([*OLSIM, '--help'])[0] for _ in range(5)):.2f} s")


if __name__ == "__main__":
    main()
