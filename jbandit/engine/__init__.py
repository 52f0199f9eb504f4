"""Playing runs: round by round, by leaps, or one step at a time. All share the step in `game`."""
