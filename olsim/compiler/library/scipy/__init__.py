"""SciPy. Each module is named for the part that it covers, with `_` for a dot."""
