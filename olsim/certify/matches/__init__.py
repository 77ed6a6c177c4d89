"""What the methods need of a match: its examples, its iterates and its predictors."""
