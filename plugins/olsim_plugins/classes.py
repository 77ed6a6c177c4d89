"""The short import path of `olsim_plugins.classification.classes`."""

from olsim_plugins._aliases import alias

alias(__name__, "olsim_plugins.classification.classes")
