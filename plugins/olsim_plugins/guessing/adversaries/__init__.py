"""The adversaries of the guessing game, one a file."""
