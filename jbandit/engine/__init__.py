"""Playing runs: round by round, by leaps, or by hand."""
