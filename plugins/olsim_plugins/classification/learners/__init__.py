"""The learners of the classification game, one a file."""
