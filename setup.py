"""The packages. pyproject.toml cannot both find them and install scenarios/ as olsim/examples/."""

from setuptools import find_packages, setup

found = [*find_packages(include=["olsim", "olsim.*"]), *find_packages("plugins")]
setup(
    packages=[*found, "olsim.examples"],
    package_dir={
        "olsim": "olsim",
        "olsim_plugins": "plugins/olsim_plugins",
        "olsim.examples": "scenarios",
    },
)
