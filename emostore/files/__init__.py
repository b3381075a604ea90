"""Local files: naming them, locking them, and writing them without losing anything."""
