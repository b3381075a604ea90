"""The command line's plumbing: typed arguments, help, tables and progress."""

from emostore.terminal.destinations import File, TableFile
from emostore.terminal.output import note, progress, say, show
from emostore.terminal.streams import Format

__all__ = ["File", "Format", "TableFile", "note", "progress", "say", "show"]
