"""What an installed wheel holds, built from a checkout that has no symbolic link."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_a_wheel_holds_every_module_and_the_examples(tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    for name in ("olsim", "plugins", "scenarios"):
        assert not any(path.is_symlink() for path in (ROOT / name).rglob("*"))
        ignore = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(ROOT / name, source / name, ignore=ignore)
    for name in ("pyproject.toml", "setup.py", "README.md"):
        shutil.copy(ROOT / name, source)
    install = ["install", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile"]
    subprocess.run([sys.executable, "-m", "pip", *install, "--target", site, source], check=True)

    for folder in (source / "olsim", source / "plugins" / "olsim_plugins"):
        files = {file.relative_to(folder.parent) for file in folder.rglob("*.py")}
        assert [file for file in files if not (site / file).exists()] == []
    call = [sys.executable, "-m", "olsim", "examples", "--json"]
    listed = json.loads(subprocess.check_output(call, cwd=site))["examples"]
    assert set(listed) == {file.stem for file in (ROOT / "scenarios").glob("*.toml")}
