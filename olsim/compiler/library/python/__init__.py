"""Python's own types and functions, and its standard library."""
