"""From a request to a result: check it, lay it out in tiles, spread those, and gather."""
