"""A reader for each kind of source. Each gives a `Table`."""
