"""Write a coding sheet, as CSV, TSV or an Excel workbook, and never over one that holds someone's work."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from emostore.errors import InputError
from emostore.files.atomic import replacing
from emostore.files.paths import Location
from emostore.inputs.sheets import read_sheets
from emostore.outputs.checks import check_output
from emostore.outputs.text_safety import printable, spreadsheet_csv

SHEET_COLUMNS = ("use_id", "left", "form", "right")

_SEPARATORS = {".csv": ",", ".tsv": "\t"}
_WIDTHS = {"use_id": 16, "left": 60, "form": 16, "right": 60}
_CODE_WIDTH = 14


def check_sheet_output(path: Location, inputs: Iterable[object] = ()) -> Path:
    """Return the local path to write. An existing file is replaced only if it is a sheet that is still empty."""
    if Path(path).suffix.lower() not in (*_SEPARATORS, ".xlsx"):
        raise InputError(f"Cannot tell the sheet's format from {Path(path).name!r}. End it in .csv, .tsv or .xlsx.")
    return check_output(path, inputs, is_earlier_result=_is_empty_sheet)


def write_sheet(sheet: pd.DataFrame, path: Path) -> None:
    """Write the file whole or not at all. Text that a spreadsheet would run as a formula stays text."""
    with replacing(path) as temporary:
        if separator := _SEPARATORS.get(path.suffix.lower()):
            # Without the byte order mark, Excel would not take the file for UTF-8.
            temporary.write_text(spreadsheet_csv(sheet, separator), encoding="utf-8-sig", newline="")
        else:
            _write_workbook(sheet, temporary)


def _is_empty_sheet(path: Path) -> bool:
    try:
        [table] = read_sheets(path)
    except InputError:
        return False
    count = len(SHEET_COLUMNS)
    has_codes = any(cell.strip() for row in table.rows for cell in row[count:])
    if table.header[:count] == SHEET_COLUMNS and has_codes:
        raise InputError(
            f"{path.name} holds codes, so it is left alone. To continue it, give it as --codes with a new --out."
        )
    return table.header[:count] == SHEET_COLUMNS


def _write_workbook(sheet: pd.DataFrame, path: Path) -> None:
    """Lay the sheet out as a concordance, with the word in bold between its contexts."""
    from openpyxl import Workbook
    from openpyxl.styles import Alignment, Font

    book = Workbook()
    page, bold = book.active, Font(bold=True)
    page.title, page.freeze_panes = "codes", "A2"
    for position, (name, values) in enumerate(sheet.items(), 1):
        side = {"left": "right", "form": "center"}.get(name, "left")
        alignment = Alignment(horizontal=side, vertical="center", wrap_text=True)
        for row, value in enumerate([name, *values], 1):
            cell = page.cell(row, position)
            cell.alignment = alignment
            if isinstance(value, str) and value:
                cell.value = printable(value).replace("\ufffe", "").replace("\uffff", "")  # XML cannot hold these
                cell.data_type = "s"
            if row == 1 or name == "form":
                cell.font = bold
        page.column_dimensions[cell.column_letter].width = _WIDTHS.get(name, _CODE_WIDTH)
    with path.open("wb") as file:
        book.save(file)
