"""The players of the guessing game."""
