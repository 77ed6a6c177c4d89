"""Modules, the distributions over their weights, and their predictions."""
