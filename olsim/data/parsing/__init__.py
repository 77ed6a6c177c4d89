"""From rows of text to a `Table`: its header, its body, its numbers and any totals."""
