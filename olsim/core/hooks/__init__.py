"""The types that a game's optional hooks return."""
