"""The players of the classification game."""
