"""Private policies for sets of arms and for cascades."""
