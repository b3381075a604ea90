"""The command line: flags and help derived from the commands' functions, and their results drawn as text."""

from emostore.outputs.table_files import Format
from emostore.terminal.output import note, progress, say, show

__all__ = ["Format", "note", "progress", "say", "show"]
