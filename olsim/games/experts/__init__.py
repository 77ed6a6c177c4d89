"""The experts game: weights against a loss for each expert."""
