"""Policies for feedback graphs."""
