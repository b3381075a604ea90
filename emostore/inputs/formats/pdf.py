"""PDF documents, which pypdf reads."""

import io
import logging
import re
import unicodedata
from collections import Counter
from typing import Any

from emostore.errors import EmostoreError, InputError, missing_extra
from emostore.inputs.cells import brief
from emostore.inputs.formats.refusals import encrypted, only_images
from emostore.inputs.prose.wrapping import paragraphs_of
from emostore.inputs.sources import File, check_document_size

MAX_PAGES = 10_000
_LIGATURES = re.compile("[\ufb00-\ufb06]")
_PAGE_NUMBER = re.compile(r"\W*(page |p\. ?)?\d{1,4}( ?(/|of) ?\d{1,4})?\W*", re.IGNORECASE)

# Without a handler, pypdf prints every small fault that it reads past.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def text(file: File) -> str:
    """Return the text of all pages as paragraphs, without page numbers, running heads and footers."""
    from pypdf import errors

    try:
        pages = _pages(file)
    except EmostoreError:
        raise
    except errors.DependencyError:
        raise missing_extra(f"{file.name} is encrypted, and opening it", "formats") from None
    except (errors.LimitReachedError, RecursionError) as error:
        raise InputError(f"{file.name} is nested or packed past a limit ({brief(error)}). Save it as text.") from None
    except Exception as error:  # pypdf raises all kinds for a damaged file.
        raise InputError(f"{file.name} is damaged, or is no PDF ({brief(error)}). Get it again.") from None
    if not any(pages):
        raise only_images(file.name)
    lines = [line for page in _without_margins(pages) for line in page]
    return _LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), paragraphs_of(lines))


def _pages(file: File) -> list[list[str]]:
    """Return the filled lines of each page."""
    from pypdf import PdfReader

    reader = PdfReader(io.BytesIO(file.read()))
    if reader.is_encrypted and not reader.decrypt(""):  # Many are encrypted only to restrict printing.
        raise encrypted(file.name)
    if len(reader.pages) > MAX_PAGES:
        raise InputError(f"{file.name} has more than {MAX_PAGES:,} pages, which is the limit. Divide it.")
    size = 0
    for page in reader.pages:  # Measuring is far quicker than reading.
        check_document_size(file.name, size := size + _content_size(page))
    # A glyph without a character may come out as NUL.
    texts = (page.extract_text().replace("\0", "") for page in reader.pages)
    pages = [[line.strip() for line in each.splitlines() if line.strip()] for each in texts]
    if images := [at + 1 for at, page in enumerate(reader.pages) if not pages[at] and len(page.images)]:
        file.notes = [
            f"{file.name} has only images on {len(images):,} of its pages, from page {images[0]} on. They are not read."
        ]
    return pages


def _content_size(page: Any) -> int:
    content = page.get_contents()
    return 0 if content is None else len(content.get_data())


def _without_margins(pages: list[list[str]]) -> list[list[str]]:
    """Drop a first or last line that is a page number, or that many pages share but for a number at one end."""

    def pattern(line: str) -> str:
        return re.sub(r"^\d+|\d+$", "", line)

    for _ in range(2):  # a running head may stand above the page number
        edges = Counter(each for page in pages if len(page) > 2 for each in {pattern(page[0]), pattern(page[-1])})
        # Left and right pages may have different heads. A repeated line that ends in a stop is a sentence.
        repeated = {line for line, count in edges.items() if count >= max(2, len(pages) / 3) and not line.endswith(".")}
        for page in pages:
            for at in (0, -1):
                if len(page) > 1 and (pattern(page[at]) in repeated or _PAGE_NUMBER.fullmatch(page[at])):
                    del page[at]
    return pages
