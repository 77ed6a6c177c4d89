"""How a network's files are named and told from others. This needs no torch."""

import zipfile
from pathlib import Path

POSTERIOR, PRIOR, CODE = "posterior.npz", "prior.npz", "network.bin"
# The rest of this line only checks and describes the network. The code after it decodes alone.
CODE_MARK = b"olsim code 1 "


def holds_network(path: Path) -> bool:
    """Whether this is a network's file, or a folder with one."""
    try:
        if path.is_dir():
            return (path / POSTERIOR).exists() or (path / CODE).exists()
        with path.open("rb") as file:
            marked = file.read(len(CODE_MARK)) == CODE_MARK
            return marked or "about.npy" in zipfile.ZipFile(file).namelist()
    except (OSError, ValueError, NotImplementedError, zipfile.BadZipFile):
        return False
