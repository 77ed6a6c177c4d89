"""Methods for a linear score."""
