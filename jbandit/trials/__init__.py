"""The Bayesian adaptive trial: its design, its rules, and finding its threshold and size."""
