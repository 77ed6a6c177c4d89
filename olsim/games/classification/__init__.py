"""The classification game: a point, a probability of label 1, and then the label."""
