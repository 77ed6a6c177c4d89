"""The adversaries of the classification game, one a file."""
