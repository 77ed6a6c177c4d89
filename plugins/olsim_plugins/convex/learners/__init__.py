"""The learners of the convex game, one a file."""
