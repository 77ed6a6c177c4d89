"""Built-in hypothesis classes, one a file."""
