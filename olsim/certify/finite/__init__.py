"""Methods for a finite set of hypotheses."""
