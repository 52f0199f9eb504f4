"""Playing inside a user's own program: a whole run, or one step at a time."""
