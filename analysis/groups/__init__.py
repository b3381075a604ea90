"""What `profile` and `compare` share: means of a reader's scores, and their differences between groups."""
