"""Finds a member of a plugin that cannot be called as its base class's method is."""

import inspect
from typing import Any


def misfit(plugin: Any) -> str | None:
    """What is wrong with the first such member, if there is one."""
    for base in type(plugin).__mro__:
        if not base.__module__.startswith("olsim.core."):
            continue
        for name, method in vars(base).items():
            if name.startswith("_") or not inspect.isfunction(method):
                continue
            member, wanted = getattr(plugin, name), list(inspect.signature(method).parameters)
            if not callable(member):
                return f"its attribute '{name}' hides the method {name}(). Rename the attribute"
            try:
                inspect.signature(member).bind(*wanted[1:])
            except TypeError:
                return f"its method should be {name}({', '.join(wanted)})"
            except ValueError:
                pass  # It has no signature to read.
    return None
