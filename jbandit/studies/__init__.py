"""Questions that take many runs, or a log, to answer."""
