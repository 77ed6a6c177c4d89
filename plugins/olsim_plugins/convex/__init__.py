"""The players of the convex game."""
