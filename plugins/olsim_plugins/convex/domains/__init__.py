"""Built-in domains, one a file."""
