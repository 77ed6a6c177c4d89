"""What several of the built-in games use."""
