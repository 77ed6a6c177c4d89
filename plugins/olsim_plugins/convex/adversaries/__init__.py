"""The adversaries of the convex game, one a file."""
