"""How the ready readers are made. See `docs/readers.md`."""
