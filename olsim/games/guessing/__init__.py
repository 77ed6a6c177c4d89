"""The guessing game: a word, and a mark for each of its letters."""
