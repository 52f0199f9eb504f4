"""The policies, a family in each folder or file. They know nothing of engines or files."""
