"""What draws the descriptions: the page, a notebook, the terminal, figures and table files."""
