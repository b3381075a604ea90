"""Sample a corpus that is too large to hold, in one pass over its files."""
