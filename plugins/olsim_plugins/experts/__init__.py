"""The players of the experts game."""
