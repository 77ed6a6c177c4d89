"""The adversaries of the experts game, one a file."""
