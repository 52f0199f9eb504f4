"""Policies for episodes of a tabular MDP."""
