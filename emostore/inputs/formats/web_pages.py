"""HTML documents."""

import codecs
import re
from contextlib import suppress

from emostore.inputs.formats.refusals import only_images
from emostore.inputs.prose.markup import shown_text
from emostore.inputs.sources import MAX_DOCUMENT_BYTES, File, check_document_size


def text(file: File) -> str:
    """Return what a browser shows of a page. One that declares its encoding needs no `--encoding`."""
    check_document_size(file.name, file.size(MAX_DOCUMENT_BYTES))
    if declared := re.search(rb"<meta[^<>]*charset=[\"']?([\w-]+)", file.start, re.IGNORECASE):
        with suppress(LookupError):
            codec = codecs.lookup(declared[1].decode()).name
            # As in a browser, Latin-1 means its superset.
            encoding = "cp1252" if codec in ("iso8859-1", "ascii") else codec
            file = File(file.path, file.name, encoding) if file.encoding == "utf-8" else file
    source = file.text()
    shown = shown_text(source, file.name, is_page=True)
    if not shown and "<img" in source.lower():
        raise only_images(file.name)
    return shown
