"""Logarithms, divergences and their inverses, and bounds on what a function can return."""
