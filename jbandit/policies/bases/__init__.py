"""What policies share, so that a new one costs a docstring and a formula."""
