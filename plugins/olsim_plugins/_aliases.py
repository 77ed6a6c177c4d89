"""A second import path for a package of plugins."""

import importlib
import pkgutil
import sys


def alias(name: str, package: str) -> None:
    """Make `name.x` the very module `package.x`, so that each class exists once."""
    for found in pkgutil.iter_modules(importlib.import_module(package).__path__):
        module = importlib.import_module(f"{package}.{found.name}")
        sys.modules[f"{name}.{found.name}"] = module
        setattr(sys.modules[name], found.name, module)
