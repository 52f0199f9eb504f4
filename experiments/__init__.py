"""Figures, claims and benchmarks, written on jbandit's public API alone."""
