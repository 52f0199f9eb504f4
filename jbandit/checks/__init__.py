"""All that distrusts a request or a user's code, before a run rests on it."""
