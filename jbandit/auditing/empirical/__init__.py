"""Measuring how much a policy leaks, from its pulls alone."""
