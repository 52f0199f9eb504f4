"""Private policies for bandit feedback and for full information."""
