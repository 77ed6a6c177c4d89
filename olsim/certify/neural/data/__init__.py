"""A network's labelled examples."""
