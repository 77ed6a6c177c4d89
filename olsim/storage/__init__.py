"""A run's tables, in memory and as a folder."""
