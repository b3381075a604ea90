"""Rebuild the readers that the package ships, and score them against people's labels."""
