"""Counting the privacy that a policy's code spends."""
