"""Save a figure as PNG, PDF or SVG."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from emostore.files.atomic import replacing
from emostore.files.paths import Location
from emostore.outputs.checks import check_figure_output

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def save_figure(figure: "Figure", path: Location) -> None:
    """Write a PNG, PDF or SVG file."""
    with replacing(check_figure_output(path)) as temporary:
        temporary.write_bytes(figure_bytes(figure, Path(path).suffix[1:].lower()))


def figure_bytes(figure: "Figure", kind: str, dpi: int = 200) -> bytes:
    """Return a `png`, `pdf` or `svg` file. A PDF embeds TrueType fonts, since publishers refuse Type 3."""
    import matplotlib

    with io.BytesIO() as file, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=dpi, metadata={"CreationDate": None} if kind == "pdf" else None)
        return file.getvalue()
