"""The convex game: a point of a domain against a convex function of its score."""
