"""Policies for arms whose means are linear in their features."""
