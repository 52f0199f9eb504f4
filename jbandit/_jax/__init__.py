"""What exists only to coax JAX and XLA. Each piece says why, and a test shows when it can go."""
