"""Reward models, and the feedback that goes with them."""
