"""Rich Text Format, which striprtf reads."""

from emostore.errors import InputError
from emostore.inputs.cells import brief
from emostore.inputs.formats.refusals import only_images
from emostore.inputs.sources import MAX_DOCUMENT_BYTES, File, check_document_size


def text(file: File) -> str:
    """Return an RTF document's paragraphs. The file names its own code page."""
    from striprtf.striprtf import rtf_to_text

    check_document_size(file.name, file.size(MAX_DOCUMENT_BYTES))
    source = file.read().decode("cp1252", "replace").strip("\0 \t\r\n")
    if not (source.startswith("{\\rtf") and source.endswith("}")):
        raise InputError(f"{file.name} is cut off, or is no RTF document. Get it again.")
    try:
        plain = rtf_to_text(source)
    except (ValueError, LookupError, OverflowError) as error:
        raise InputError(f"{file.name} is a damaged RTF document ({brief(error)}). Save it again.") from None
    if "\\pict" in source and not plain.strip():
        raise only_images(file.name)
    # RTF writes an emoji as its two halves in UTF-16.
    return plain.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
