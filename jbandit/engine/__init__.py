"""The step of a run, and the two engines that repeat it: round by round, or by leaps."""
