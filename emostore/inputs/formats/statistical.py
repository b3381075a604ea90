"""SPSS and Stata files, which pyreadstat reads."""

import io
from collections.abc import Iterator

from emostore.errors import EmostoreError, InputError, missing_extra
from emostore.inputs.cells import brief
from emostore.inputs.formats.frames import frame_table
from emostore.inputs.formats.grid import TableSpec
from emostore.inputs.formats.refusals import encrypted
from emostore.inputs.sources import File
from emostore.inputs.table import MAX_ROWS, Table, check_cells, check_rows


def read(file: File, spec: TableSpec) -> Iterator[Table]:
    """Read the cases of a survey. A value that is declared missing is empty.

    Codes become their value labels where every code has one. A scale of which only the ends are labelled stays numbers.
    """
    is_stata = file.ending == ".dta" or file.start.startswith(b"<stata_dta>")
    program = "Stata" if is_stata else "SPSS"
    try:
        import pyreadstat
    except ImportError:
        raise missing_extra(f"{file.name} is a file of {program}, and reading it", "formats") from None
    if b"ENCRYPTED" in file.start[:20]:
        raise encrypted(file.name)
    load = pyreadstat.read_dta if is_stata else pyreadstat.read_sav
    data = file.read()
    try:
        _, about = load(io.BytesIO(data), metadataonly=True)
        check_rows(file.name, about.number_rows or 0)
        check_cells(file.name, (about.number_rows or 0) * len(about.column_names))
        frame, about = load(io.BytesIO(data), row_limit=0 if about.number_rows else MAX_ROWS + 1)
    except EmostoreError:
        raise
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise InputError(
            f"{file.name} is damaged, or is no file of {program} ({brief(error)}). Save it again."
        ) from None
    for name, labels in about.variable_value_labels.items():
        if frame[name].dropna().isin(labels).all():
            frame[name] = frame[name].map(labels)
    yield frame_table(file.name, frame, first_row=1)
