"""Many short repeats of one pairing, with the numbers that each would have as a match alone."""
