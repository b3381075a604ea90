"""Word documents, which python-docx reads."""

import io
import zipfile
import zlib

from emostore.errors import EmostoreError, InputError
from emostore.inputs.cells import brief
from emostore.inputs.formats.refusals import only_images, refuse_encrypted_office
from emostore.inputs.sources import File, check_document_size, check_size

# A text box is saved twice, once as a fallback for old programs, and moved text is saved at its old place too.
_PARAGRAPHS = ".//w:p[not(ancestor::*[local-name() = 'Fallback'])]"
_RUNS = ".//w:r[not(ancestor::w:del or ancestor::w:moveFrom or w:rPr/w:vanish[not(@w:val = '0' or @w:val = 'false')])]"


def text(file: File) -> str:
    """Return the paragraphs of the body, also those in tables and text boxes, with tracked changes accepted."""
    import docx
    from docx.opc.exceptions import OpcError
    from lxml.etree import LxmlError

    data = file.read()
    refuse_encrypted_office(file.name, data)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            members = archive.infolist()
        check_size(file.name, sum(member.file_size for member in members))
        check_document_size(file.name, sum(each.file_size for each in members if "/media/" not in each.filename))
        document = docx.Document(io.BytesIO(data)).element
        paragraphs = [
            "".join(run.text for run in paragraph.xpath(_RUNS) if next(run.iterancestors(paragraph.tag)) is paragraph)
            for paragraph in document.xpath(_PARAGRAPHS)
        ]
        has_images = bool(document.xpath(".//w:drawing | .//w:pict"))
    except EmostoreError:
        raise
    except (zipfile.BadZipFile, zlib.error, OpcError, LxmlError, EOFError, *_FAULTS) as error:
        if "depth" in str(error):
            raise InputError(f"{file.name} is nested more than 256 levels deep, which is the limit.") from None
        raise InputError(f"{file.name} is damaged, or is no Word document ({brief(error)}). Save it again.") from None
    if has_images and not any(map(str.strip, paragraphs)):
        raise only_images(file.name)
    return "\n\n".join(filter(str.strip, paragraphs))


# What python-docx raises for a zip that lacks a part, or whose parts are of another kind.
_FAULTS = (KeyError, ValueError, AttributeError, TypeError, RuntimeError, OSError)
