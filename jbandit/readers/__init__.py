"""From files, as people save them, to reward models and graphs."""
