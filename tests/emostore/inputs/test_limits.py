"""Small files that expand past the limits are refused before they are expanded."""

import bz2
import gzip
import io
import json
import lzma
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from emostore.errors import InputError
from emostore.inputs import sources
from emostore.inputs.corpus import read_corpus
from emostore.inputs.formats import grid, read_table

LONG = "a" * 20_000
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(sources, "MAX_BYTES", 1_000_000)
    monkeypatch.setattr("emostore.inputs.table.MAX_CELLS", 100_000)


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def xlsx(rows=b"", after=b"", shared=None):
    """Return a workbook of a header and one row, with more XML in and after its rows."""
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active.append([LONG, "joy"])
    book.save(content := io.BytesIO())
    with zipfile.ZipFile(content) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[SHEET] = members[SHEET].replace(b"</sheetData>", rows + b"</sheetData>" + after)
    if shared:
        members["xl/sharedStrings.xml"] = b"<sst><si><t>%s</t></si></sst>" % shared.encode()
    return zipped(members)


def ods(repeats):
    def row(count, *cells):
        inside = "".join(
            f'<table:table-cell office:value-type="string"><text:p>{c}</text:p></table:table-cell>' for c in cells
        )
        return f'<table:table-row table:number-rows-repeated="{count}">{inside}</table:table-row>'

    table = f'<table:table table:name="a">{row(1, "text", "label")}{row(repeats, LONG, "joy")}</table:table>'
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f"<office:document-content>{table}</office:document-content>",
        }
    )


def parquet(column, **options):
    pq.write_table(
        pa.table({"text": column, "label": ["joy"] * len(column)}),
        content := io.BytesIO(),
        compression="zstd",
        **options,
    )
    return content.getvalue()


def merges(*ranges):
    return b"<mergeCells>%s</mergeCells>" % b"".join(b'<mergeCell ref="%s"/>' % each for each in ranges)


def cells(count, cell):
    return b"".join(b'<row r="%d"><c r="B%d" %s</c></row>' % (row, row, cell) for row in range(3, count + 3))


def table(count):
    return b"text,label\n" + f"{LONG},joy\n".encode() * count


FORMS = {
    "a.csv.gz": lambda count: gzip.compress(table(count)),
    "a.csv.bz2": lambda count: bz2.compress(table(count)),
    "a.csv.xz": lambda count: lzma.compress(table(count), preset=0),
    "a.csv.zst": lambda count: sources.zstd.compress(table(count)),
    "members.zip": lambda count: zipped({f"{n}.csv": table(1) for n in range(count)}),
    "compressed-members.zip": lambda count: zipped({f"{n}.csv.gz": gzip.compress(table(1)) for n in range(count)}),
    "merged.xlsx": lambda count: xlsx(cells(count - 1, b"><v>1</v>"), merges(b"A2:A%d" % (count + 1))),
    "repeated.ods": ods,
    "dictionary.parquet": lambda count: parquet([LONG] * count),
    "plain.parquet": lambda count: parquet([LONG] * count, use_dictionary=False),
    "prefixes.parquet": lambda count: parquet([LONG] * count, use_dictionary=False, column_encoding="DELTA_BYTE_ARRAY"),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_limit_is_on_the_unpacked_size(write, name):
    assert list(read_corpus(write(FORMS[name](3), name)).sentences.text) == [LONG] * 3
    with pytest.raises(InputError, match="once it is unpacked, which is the limit"):
        read_corpus(write(FORMS[name](60), name))


HOSTILE = {
    "inflating.xlsx": (lambda: xlsx(b" " * 1_000_000), "which is the limit"),
    "shared.xlsx": (lambda: xlsx(cells(60, b't="s"><v>0</v>'), shared=LONG), "which is the limit"),
    "merging.xlsx": (lambda: xlsx(after=merges(b"B2:B999999999")), "merges more cells than a sheet has"),
    "overlapping.xlsx": (lambda: xlsx(after=merges(*[b"B1:B2"] * 9)), "merges more cells than a sheet has"),
    "stray.xlsx": (lambda: xlsx(b'<row r="999999"><c r="CV999999"><v>1</v></c></row>'), "column CV and row 999,999"),
    "lists.parquet": (lambda: parquet([[{"word": LONG}] * 60]), "which is the limit"),
    "numbers.parquet": (lambda: parquet([[0] * 200_000]), "100,000 cells"),
    "keys.jsonl": (
        lambda: json.dumps(dict.fromkeys(range(999), 1)) + "\n" + '{"text": "a"}\n' * 200,
        "100,000 cells",
    ),
}


@pytest.mark.parametrize("name", HOSTILE)
def test_other_ways_to_expand(write, name):
    make, message = HOSTILE[name]
    with pytest.raises(InputError, match=message):
        read_corpus(write(make(), name))


def test_a_document_is_not_copied_for_each_of_its_spans(write):
    table = read_table(sources.File(write(parquet([LONG] * 9), "a.parquet")), grid.TableSpec())
    assert len(set(map(id, table.column("text")))) == 1
