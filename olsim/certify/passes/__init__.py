"""Passes over a sample, on NumPy or on torch."""
