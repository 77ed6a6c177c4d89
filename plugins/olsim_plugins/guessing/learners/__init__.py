"""The learners of the guessing game, one a file."""
