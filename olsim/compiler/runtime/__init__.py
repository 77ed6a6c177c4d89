"""Finds, loads and runs machine code, and moves the state between it and Python."""
