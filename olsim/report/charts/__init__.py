"""The charts that every game has, and those that it adds, as descriptions."""
