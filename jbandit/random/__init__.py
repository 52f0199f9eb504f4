"""Streams of random numbers, and exact samplers over them."""
