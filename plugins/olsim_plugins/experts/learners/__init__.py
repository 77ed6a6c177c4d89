"""The learners of the experts game, one a file."""
