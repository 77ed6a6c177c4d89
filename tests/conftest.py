import json
import os
import signal
import textwrap
from pathlib import Path

import hypothesis
import pytest
from click.testing import CliRunner

from olsim.cli import main

# Two test workers on two cores: BLAS threads would only fight each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Most tests are short runs, which would otherwise never meet the compiler.
os.environ.setdefault("OLSIM_COMPILE", "always")
# A shell's background job ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

hypothesis.settings.register_profile(
    "olsim",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("olsim")


def pytest_configure(config):
    """Keeps the tests' many compiled loops out of the user's own cache."""
    os.environ.setdefault("OLSIM_CACHE", str(config.rootpath / ".pytest_cache" / "olsim"))


def pytest_make_parametrize_id(val, argname):
    """Workers must agree on the tests' names, and packed bytes carry the time they were made."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file in a fresh working folder."""
    monkeypatch.chdir(tmp_path)

    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(text).lstrip("\n").encode())
        return path

    return write_file


@pytest.fixture
def command(write):
    """Runs `olsim ...` in that folder. With --json, the result has the parsed `json`."""

    def run(*arguments):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        if "--json" in arguments and result.stdout:
            result.json = json.loads(result.stdout)
        return result

    return run


@pytest.fixture
def public_data():
    """Public data sets that may lie beside the checkout. They are not ours to ship."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this checkout")
    return folder
