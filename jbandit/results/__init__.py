"""Holding, summarising, saving and joining the numbers of a simulation."""
