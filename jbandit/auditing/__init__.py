"""Counting what a policy spends, and measuring what it leaks."""
