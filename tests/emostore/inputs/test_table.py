import csv
import datetime
import gzip
import io
import json
import zipfile

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from emostore.errors import InputError
from emostore.inputs import sources, table
from emostore.inputs.cells import is_number
from emostore.inputs.formats import delimited, read_table
from emostore.inputs.formats.grid import TableSpec
from emostore.inputs.sources import File, locate

ROWS = [("so mad, really", "anger"), ('a "b" c', "joy"), ("#café; two\nlines", "joy")]
CLEAN = 'text,label\n"so mad, really",anger\n"a ""b"" c",joy\n"#café; two\nlines",joy\n'


def read(path, column=None, encoding="utf-8", **spec):
    if column:
        spec["is_header"] = lambda cells: column in cells
    found = read_table(File(locate(path), encoding=encoding), TableSpec(**spec))
    found.check()
    return found


def pairs(path, **options):
    with read(path, "text", **options).checked() as found:
        return list(zip(found.column("text"), found.column("label"), strict=True))


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


def parquet(columns, metadata=None):
    content = io.BytesIO()
    pq.write_table(pa.table(columns, metadata=metadata), content)
    return content.getvalue()


FORMS = {
    "clean": CLEAN,
    "semicolons and CRLF": saved([("text", "label"), *ROWS], delimiter=";"),
    "tabs": saved([("text", "label"), *ROWS], delimiter="\t"),
    "bars": saved([("text", "label"), *ROWS], delimiter="|"),
    "all quoted": saved([("text", "label"), *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "CR CR LF": saved([("text", "label"), *ROWS], lineterminator="\r\r\n"),
    "CR": saved([("text", "label"), *ROWS]).replace("\r\n", "\r"),
    "BOM": "\ufeff" + CLEAN,
    "empty rows": "\n,\n" + CLEAN.replace("anger\n", "anger\n\n , \n") + ",\n\n",
    "title": 'My "corpus, 2024\nExported,today\n\n' + CLEAN,
    "title named like the column": "Text\n\n" + CLEAN,
    "Excel's sep line": "sep=;\n" + saved([("text", "label"), *ROWS], delimiter=";"),
    "header in capitals": CLEAN.replace("text,label", " TEXT ,Label"),
    "spaces after commas": 'label, text\nanger, "so mad, really"\njoy, "a ""b"" c"\njoy, "#café; two\nlines"\n',
    "padding columns": saved([("", *row, "", "") for row in [("text", "label"), *ROWS]]),
    "repeated header": CLEAN.replace("anger\n", "anger\ntext,label\n"),
    "no final newline": CLEAN.rstrip(),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "JSON Lines": "\n\n".join(json.dumps({"text": text, "label": label}) for text, label in ROWS),
    "Parquet": parquet({"text": [text for text, _ in ROWS], "label": [label for _, label in ROWS]}),
    "xlsx": workbook([["Notes"], ["none"]], [["My corpus"], [], [None, "Text", "Label"], *[(None, *r) for r in ROWS]]),
}


@pytest.mark.parametrize("block", [sources.BLOCK_BYTES, 7])
@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_gives_the_same_rows(write, monkeypatch, form, block):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    assert pairs(write(FORMS[form])) == ROWS


def test_json_array(write):
    assert pairs(write(json.dumps([{"text": t, "label": label} for t, label in ROWS], indent=1), "a.json")) == ROWS


def test_markdown_table(write):
    assert pairs(write("| text | label |\n| --- | :--- |\n| so mad | anger |\n")) == [("so mad", "anger")]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.parquet", "a.xlsx"])
def test_words_that_look_like_values_stay_strings(write, name):
    words = ["null", "nan", "NA", "true", "007", "1e5", "#N/A", "=1+1"]
    content = {
        "a.csv": "text,label\n" + "".join(f"{word},x\n" for word in words),
        "a.jsonl": "\n".join(json.dumps({"text": word}) for word in words),
        "a.parquet": parquet({"text": words}),
        "a.xlsx": workbook([["text"], *[[word] for word in words]]),
    }
    assert read(write(content[name], name)).column("text") == words


def test_lines_count_titles_empty_rows_and_line_breaks(write):
    found = read(write('Title\n\ntext,label\n"a\nb c",joy\n\nd,joy\n'), column="text")
    assert list(found.lines) == [4, 7]


def test_only_line_breaks_end_a_row(write):
    text = "a\u2028b\x0cc\x85d"
    assert pairs(write(f"text,label\n{text},joy\n")) == [(text, "joy")]
    assert pairs(write(json.dumps({"text": text, "label": "joy"}, ensure_ascii=False))) == [(text, "joy")]


def test_one_column_keeps_its_commas(write):
    assert read(write('text\nso, so mad\n"a; b, c"\n')).column("text") == ["so, so mad", "a; b, c"]


@pytest.mark.parametrize(
    "texts",
    [
        ['"never closed', "plain"],
        ['"never closed', "plain", 'never opened"'],
        ['"Well" she said', '"all in quotes"'],
        ['a "b" c', '"all in quotes"'],
    ],
)
def test_stray_quotes_in_tab_separated_text_are_kept(write, texts):
    content = "text\tlabel\n" + "".join(f"{text}\tjoy\n" for text in texts)
    assert pairs(write(content)) == [(text, "joy") for text in texts]


@pytest.mark.parametrize(
    "content",
    [
        'text,label\nfine,joy\n"never closed,joy\nnext,anger\n',
        'text,label\nfine,joy\n"never closed,fear\nnever opened",anger\n',
        'text,label\nfine,joy\n"never closed,joy\nnever opened",anger\n' + "more,joy\n" * 60,
        'id,text\nr-1,fine\nr-2,"never closed\nr-3,never opened"\n' + "r-4,more\n" * 60,
        'text\nfine\n"never closed\nnever opened"\n',
    ],
)
@pytest.mark.parametrize("block", [sources.BLOCK_BYTES, 7])
def test_stray_quotes_never_merge_rows(write, monkeypatch, content, block):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    with pytest.raises(InputError, match=r"data\.csv, line 3: a quote"):
        read(write(content), column="text")


def test_a_merge_is_found_below_real_line_breaks(write):
    with pytest.raises(InputError, match="line 5: a quote opens here and closes on line 6"):
        pairs(write('text,label\n"a\nb",joy\nc,joy\n"never closed,joy\nno",joy\n'))


def test_line_break_with_commas_on_both_lines_is_one_cell(write):
    assert pairs(write('text,label\n"Dear Sam, hi\nlove, me",joy\n')) == [("Dear Sam, hi\nlove, me", "joy")]


@pytest.mark.parametrize(
    "content",
    [
        "text,label\nfine,joy\nso, mad,anger\n",
        "text,label,,\nfine,joy,,\nso, mad,anger,\n",
        "text,label,note\nfine,joy,\nso, mad,anger,\n",
    ],
)
def test_row_with_more_fields_than_the_header(write, content):
    with pytest.raises(InputError, match=r"line 3: the row has \d fields, but the header has"):
        pairs(write(content))


def test_short_row_is_an_error_only_for_a_needed_column(write):
    found = read(write("text,label,note\nfine,joy\nbroken\nline,joy,x\n"))
    assert found.column("note", optional=True) == ["", "", "x"]
    with pytest.raises(InputError, match="line 3: the row has 1 of"), found.checked():
        found.column("label")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_other_encodings_are_named_not_guessed(write, encoding):
    path = write(CLEAN.encode(encoding), "mine.csv")
    with pytest.raises(InputError, match=r"mine\.csv.*`encoding`"):
        pairs(path)
    assert pairs(path, encoding=encoding.removesuffix("-le")) == ROWS


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("text,label\n\n", "a.csv", "no rows below its header"),
        ("text,Text\na,b\n", "a.csv", "2 columns named 'text'"),
        ('{"text": "a"}\n{"text": \n', "a.jsonl", "line 2: not valid JSON"),
        ('{"text": "a"}\n"b"\n', "a.jsonl", "line 2: expected an object"),
        ('{"text": "a", "Text": "b"}\n', "a.jsonl", "differ only in case"),
        ("[" * 100_000, "a.json", "not valid JSON"),
        (FORMS["Parquet"][:-20], "a.parquet", "not a readable Parquet"),
        (FORMS["xlsx"][:-200], "a.xlsx", "not a readable workbook"),
        (FORMS["gzip"][:-9], "a.csv.gz", "cut off after line 5"),
        (b"\xd0\xcf\x11\xe0", "a.xls", "as xlsx or CSV"),
        (workbook([["text"], ["a"]], [["text"], ["b"]]), "a.xlsx", "several sheets"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_unreadable_files_name_the_cause(write, content, name, message):
    with pytest.raises(InputError, match=message):
        pairs(write(content, name))


def test_unreadable_paths_and_unknown_encoding(write, tmp_path):
    with pytest.raises(InputError, match="There is no file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="Cannot read"):
        read(tmp_path)
    with pytest.raises(InputError, match="Unknown `encoding`"):
        read(write(CLEAN), encoding="utf-9")


def test_typed_cells_read_as_they_would_be_typed(write):
    rows = [["a", "b", "c", "d", "e"], [3.0, 0.25, True, datetime.datetime(2024, 1, 2, 3, 4), "x_x000D_y"], [1]]
    assert read(write(workbook(rows))).rows == [
        ("3", "0.25", "true", "2024-01-02 03:04:00", "x\ry"),
        ("1", "", "", "", ""),
    ]
    assert read(write(parquet({"a": [1.0, float("nan")], "b": [None, [1, 4]]}))).rows == [
        ("1", ""),
        ("", "[1, 4]"),
    ]
    assert read(write('{"a": 1}\n{"B": null, "A": ["é"]}\n')).rows == [("1", ""), ('["é"]', "")]


def test_formula_gives_its_saved_value(write):
    content = io.BytesIO()
    original = zipfile.ZipFile(io.BytesIO(workbook([["text", "label"], ["hi", "=1+1"]])))
    with original, zipfile.ZipFile(content, "w") as calculated:
        for member in original.namelist():
            xml = original.read(member)
            calculated.writestr(member, xml.replace(b"<v></v>", b"<v>2</v>").replace(b"<v />", b"<v>2</v>"))
    assert pairs(write(content.getvalue())) == [("hi", "2")]


def test_hugging_face_class_ids_become_names(write):
    features = {"label": {"names": ["sadness", "joy"], "_type": "ClassLabel"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    content = parquet({"text": ["a", "b", "c"], "label": [1, 0, -1]}, metadata)
    assert pairs(write(content)) == [("a", "joy"), ("b", "sadness"), ("c", "")]


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("old\tnew\t1.5\nbig\tlarge\t9\n", ()),
        ("# A test, from 2015\n# Word 1\tWord 2\tMean\nold\tnew\t1.5\n# more\nbig\tlarge\t9\n", ()),
        ("Word 1,Word 2,Human (mean)\r\nold,new,1.5\r\nbig,large,9\r\n", ("Word 1", "Word 2", "Human (mean)")),
        ("Pairs\nw1;w2;sim\nold;new;1,5\nbig;large;9\n", ("w1", "w2", "sim")),
        ("old  new 1.5\nbig large 9\n", ()),
    ],
)
def test_word_lists_with_or_without_a_header(write, content, header):
    found = read(write(content), is_row=lambda cells: len(cells) > 2 and is_number(cells[2]), word_list=True)
    assert (found.header, found.column(0), found.numbers(2)) == (header, ["old", "big"], [1.5, 9])


def test_numbers(write):
    def numbers(*cells):
        with read(write("w;n\n" + "".join(f"a;{cell}\n" for cell in cells))).checked() as found:
            return found.numbers("n")

    assert numbers("0,5", "1,000", " .25 ", "−1", "1E-2", "３") == [0.5, 1, 0.25, -1, 0.01, 3]
    for cell in ("nan", "inf", "1e999", "1_0", ""):
        with pytest.raises(InputError, match="line 3: expected a number"):
            numbers("1", cell)
    with pytest.raises(InputError, match=r"line 3.*decimals or thousands"):
        numbers("12", "1,250")


@pytest.mark.parametrize("block", [sources.BLOCK_BYTES, 7])
def test_totals_row_is_dropped_but_the_word_total_is_not(write, monkeypatch, block):
    monkeypatch.setattr(sources, "BLOCK_BYTES", block)
    assert read(write("word,joy\na,0.75\nb,0.5\nTotal,1.25\n")).column(0) == ["a", "b"]
    assert read(write("word,joy\na,0.25\nb,0.5\ntotal,0.75\n")).column(0) == ["a", "b", "total"]


@pytest.mark.parametrize("form", ["clean", "JSON Lines", "Parquet", "xlsx"])
def test_row_limit(write, monkeypatch, form):
    monkeypatch.setattr(table, "MAX_ROWS", 3)
    assert len(pairs(write(FORMS[form]))) == 3
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        pairs(write(FORMS[form]))


def test_a_far_longer_table_is_refused_before_it_is_read(write, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_ROWS", 10)
    monkeypatch.setattr(table, "MAX_ROWS", 10)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="rows, which is the limit"):
        patch.delattr(delimited, "collect")
        pairs(write("text,label\n" + "a,joy\n" * 300))
    assert len(pairs(write("text,label\n" + '"a' + "\nb" * 300 + '",joy\n' + "\n" * 300))) == 1


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_size_limit_holds_after_unpacking(write, monkeypatch, pack):
    monkeypatch.setattr(sources, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="which is the limit"):
        read(write(pack(b"text\n" + b"a\n" * 1000)))


QUICK = settings(
    max_examples=60, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


@QUICK
@given(st.lists(st.text('ab ,;\t"\n#é', max_size=8), min_size=1, max_size=4), st.sampled_from(",;\t"))
def test_what_a_csv_writer_wrote_is_read_back_or_refused(write, texts, separator):
    rows = [(text, "joy") for text in texts]
    try:
        found = pairs(write(saved([("text", "label"), *rows], delimiter=separator)))
    except InputError as error:
        assert "line" in str(error)
        assert any("\n" in text and separator in text for text in texts)
    else:
        assert found == rows
