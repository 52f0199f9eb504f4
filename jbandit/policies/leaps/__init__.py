"""Exact ways to leap for policies that learn in every round."""
