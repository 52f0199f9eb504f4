"""The policies, one family a file. They know nothing of engines, batches or files."""
