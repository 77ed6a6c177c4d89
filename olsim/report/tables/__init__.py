"""The tables of a report, as descriptions."""
