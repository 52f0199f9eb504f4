"""Policies that are made from another policy."""
