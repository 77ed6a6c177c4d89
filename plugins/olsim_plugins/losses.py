"""The short import path of `olsim_plugins.convex.losses`."""

from olsim_plugins._aliases import alias

alias(__name__, "olsim_plugins.convex.losses")
