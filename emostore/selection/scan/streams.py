"""Read a large JSON Lines, CSV, Parquet or text file as blocks of rows, each of which knows its place."""

import codecs
import csv
import hashlib
import io
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from emostore.errors import InputError
from emostore.inputs.catalog import own_origin
from emostore.inputs.cells import fold, quoted
from emostore.inputs.labels import DEFAULT_COLUMNS, EMOTIONS, RATER_COLUMNS
from emostore.inputs.records import CorpusSource, Origin
from emostore.inputs.sources import COMPRESSED, TEXT_FILES, corpus_files, decompressed, ending, open_bytes
from emostore.inputs.table import no_column
from emostore.progress import Progress
from emostore.selection.scan.quick_filter import literal

LARGE_BYTES = 2**26
BLOCK_BYTES = 2**23
_HEAD_BYTES = 2**20
_LINE_BYTES = 2**26


@dataclass(frozen=True)
class Stream:
    """A file that can be read in blocks. `kind` is `json`, `parquet`, `lines`, or a table's delimiter."""

    path: Path
    name: str
    kind: str
    header: tuple[str, ...]
    encoding: str
    quoted: bool = True

    @property
    def is_table(self) -> bool:
        """Whether it is delimited text with a header."""
        return self.kind not in ("json", "parquet", "lines")

    def where(self, number: int) -> str:
        """Name a row's place for a message. A table's cells may hold line breaks, so its rows are not lines."""
        return f"{self.name}, {'line' if self.kind in ('json', 'lines') else 'row'} {number:,}"

    def column(self, name: str, flag: str) -> str | None:
        """Return the header's spelling of a column, or None for `file` and `folder`, which say where a row is from."""
        found = [each for each in self.header if each == name] or [c for c in self.header if fold(c) == fold(name)]
        if not found and name.isdecimal():
            found = list(self.header[int(name) - 1 : int(name)])
        if not found and fold(name) not in ("file", "folder"):
            raise no_column(self.name, name, self.header, flag)
        return found[0] if found else None


def files_to_scan(source: CorpusSource, reading: dict[str, Any], always: bool = False) -> list[Stream] | None:
    """Return a corpus's files if it is to be scanned: if it has no labels, and is large or several compressed files."""
    paths = [path for path in corpus_files(source) if path.is_file()]
    is_dump = len(paths) > 1 and all(path.suffix.lower() in COMPRESSED for path in paths)
    if not paths or not (always or is_dump or _is_large(paths)):
        return None
    if str(reading.get("label_column", "none")).lower() != "none":
        return None
    top = Path(os.path.commonpath([os.path.abspath(path.parent) for path in paths]))
    files = []
    for path in paths:
        name = Path(os.path.abspath(path)).relative_to(top).as_posix()
        stream = _stream_of(path, name, reading.get("encoding", "utf-8"))
        if stream is None or (stream.kind == "lines" and len(paths) > 1 and not is_dump):  # then each is a document
            return None
        files.append(stream)
    header = set(map(fold, files[0].header))
    is_labelled = (
        header & {*DEFAULT_COLUMNS, *EMOTIONS, *RATER_COLUMNS, "spans", "_task_hash"} or {"start", "end"} <= header
    )
    has_title = files[0].is_table and fold(str(reading.get("text_column", "text"))) not in header
    return None if has_title or (is_labelled and "label_column" not in reading) else files


def _is_large(paths: list[Path]) -> bool:
    size = sum(path.stat().st_size for path in paths)
    if size <= LARGE_BYTES and paths[0].suffix.lower() in COMPRESSED:
        size += sum(map(len, _first_bytes(paths[0], LARGE_BYTES)))
    return size > LARGE_BYTES


def origin_of(files: Sequence[Stream], progress: Progress) -> Origin:
    """Return the name and checksums of a scanned corpus."""
    progress.start("Checking files", sum(each.path.stat().st_size for each in files))
    checksums = {}
    for each in files:
        with each.path.open("rb") as file:
            checksums[each.name] = hashlib.file_digest(file, "sha256").hexdigest()
        progress.advance(each.path.stat().st_size)
    return own_origin(f"{files[0].name} and {len(files) - 1:,} more" if files[1:] else files[0].name, checksums)


def _stream_of(path: Path, name: str, encoding: str) -> Stream | None:
    """Return how to read a file in blocks, or None if it has to be read whole, as a workbook or a JSON array has."""
    head = b"".join(_first_bytes(path, _HEAD_BYTES))
    if not head:
        raise InputError(f"{name} is empty, or cut off before its first line. Get it again, or leave it out.")
    if head.startswith(b"PAR1") and path.suffix.lower() == ".parquet":
        import pyarrow.parquet

        try:
            return Stream(path, name, "parquet", tuple(pyarrow.parquet.read_schema(path).names), encoding)
        except pa.ArrowException:
            raise InputError(f"{name} is cut off or damaged. Get it again.") from None
    try:
        lines = head.decode(encoding, "replace").removeprefix("\ufeff").split("\n")
    except LookupError:
        return None
    lines = [line for line in lines if line.strip()] or [""]
    keys = [_keys(line) for line in lines[:1000]]
    if (keys[0] or 2 * sum(map(bool, keys)) > len(keys)) and not lines[0].lstrip().startswith("["):
        header = dict.fromkeys(key for each in keys for key in each)
        return Stream(path, name, "json", tuple(header), encoding)
    if ending(name) in (".csv", ".tsv"):
        delimiter = max("\t,;|" if ending(name) == ".tsv" else ",;\t|", key=lines[0].count)
        names = next(csv.reader([lines[0][:50_000].split("\r")[0]], delimiter=delimiter), ())
        return Stream(path, name, delimiter, tuple(names), encoding, delimiter != "\t" or _is_quoted(lines))
    if ending(name) in TEXT_FILES and "\t" not in lines[0]:
        return Stream(path, name, "lines", ("text",), encoding)
    return None


def _first_bytes(path: Path, limit: int) -> Iterator[bytes]:
    """Yield a file's content until it passes `limit`. Damage ends it early; reading the file will name the place."""
    with suppress(InputError), open_bytes(path) as file:
        while limit > 0 and (part := file.read1(2**16)):  # type: ignore[attr-defined]
            limit -= len(part)
            yield part


def _is_quoted(lines: list[str]) -> bool:
    """Whether a TSV quotes its cells. Only some programs do, and in the others' files a quote would join rows."""
    cells = [cell.rstrip("\r") for line in lines for cell in line.split("\t") if '"' in cell]
    return (
        bool(cells)
        and not any('"' in cell.strip('"').replace('""', "") for cell in cells)
        and any('""' in cell or cell[-1] != '"' for cell in cells)
    )


def _keys(line: str) -> list[str]:
    """Return the keys of a line of JSON, with those of its objects as `user.name`."""

    def within(record: Any, depth: int) -> Iterator[str]:
        for key, value in record.items() if isinstance(record, dict) and depth else ():
            yield from (key, *(f"{key}.{inner}" for inner in within(value, depth - 1)))

    try:
        return list(within(orjson.loads(line), 3))
    except orjson.JSONDecodeError:
        return []


def blocks(stream: Stream, columns: Sequence[str], advance: Callable[[float], None]) -> Iterator[pa.Table]:
    """Yield rows with their `number`, and either `columns` as `c0`, `c1`... or a raw `line`. `advance` gets bytes."""
    read = _table if stream.is_table else _parquet if stream.kind == "parquet" else _lines
    number, position = 2 if stream.is_table else 1, 0  # a table's first row is its header
    with stream.path.open("rb") as saved:
        try:
            with decompressed(saved, stream.name) as file:
                for block in read(stream, file, columns):
                    yield block.append_column("number", pa.array(np.arange(number, number + len(block))))
                    number += len(block)
                    advance(max(saved.tell() - position, 0))
                    position = max(position, saved.tell())
        except InputError as error:
            raise InputError(f"{error.message} It was read as far as {stream.where(number)}.") from None
        except (pa.ArrowException, UnicodeError) as error:
            reason = str(error).partition(": ")[2] if "CSV parse error" in str(error) else str(error)
            place = stream.name if reason.startswith("Row #") else f"{stream.where(number)} or later"
            raise InputError(f"{place}: {reason[:200]}. Mend the file, or check --encoding.") from None


def _lines(stream: Stream, file: IO[bytes], columns: Sequence[str]) -> Iterator[pa.Table]:
    """Yield blocks of whole lines. They are cut out of the bytes by offset, since a loop over lines would be slower."""
    source: Any = file
    if stream.encoding.lower().replace("_", "-") not in ("utf-8", "utf8", "utf-8-sig"):
        source = pa.transcoding_input_stream(pa.PythonFile(file, "r"), stream.encoding, "utf-8")
    rest = source.read(3).removeprefix(codecs.BOM_UTF8)
    for parts in _reads(source):
        data = b"".join([rest, *parts])
        offsets = np.append(0, np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n")) + 1).astype(np.int32)
        if lines := len(offsets) - 1:
            buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
            yield pa.table({"line": pa.Array.from_buffers(pa.binary(), lines, buffers)})
        if len(rest := data[offsets[-1] :]) > _LINE_BYTES:
            limit = _LINE_BYTES >> 20
            raise InputError(f"{stream.name} has a line of over {limit} MiB. Give it a record on each line.")
    if rest:
        yield pa.table({"line": [rest]})


def _reads(source: Any) -> Iterator[list[bytes]]:
    """Yield a block's worth of small reads. Those before any damage still come, so that its line can be named."""
    parts, size = [], 0
    try:
        while part := getattr(source, "read1", source.read)(2**20):
            parts.append(part)
            size += len(part)
            if size >= BLOCK_BYTES:
                yield parts
                parts, size = [], 0
    except Exception:
        yield parts
        raise
    yield parts


def _table(stream: Stream, file: IO[bytes], columns: Sequence[str]) -> Iterator[pa.Table]:
    from pyarrow import csv as arrow_csv

    with arrow_csv.open_csv(
        io.BufferedReader(file),  # type: ignore[type-var]
        arrow_csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES // 2, encoding=stream.encoding),
        arrow_csv.ParseOptions(
            delimiter=stream.kind, quote_char=stream.quoted and '"', newlines_in_values=stream.quoted
        ),
        arrow_csv.ConvertOptions(include_columns=[*set(columns)], column_types=dict.fromkeys(columns, pa.string())),
    ) as reader:
        for batch in reader:
            yield pa.table({f"c{at}": batch[name] for at, name in enumerate(columns)})


def _parquet(stream: Stream, file: IO[bytes], columns: Sequence[str]) -> Iterator[pa.Table]:
    import pyarrow.parquet

    for batch in pyarrow.parquet.ParquetFile(file).iter_batches(16_384, columns=[*set(columns)]):
        yield pa.table({f"c{at}": pc.cast(batch[name], pa.string()) for at, name in enumerate(columns)})


def cells(stream: Stream, block: pa.Table, columns: Sequence[str], connection: Any) -> Any:
    """Return a block as a DuckDB relation with `number`, `c0`, `c1`..., or name its first broken line."""
    import duckdb

    if "line" not in block.column_names:
        return connection.from_arrow(block)
    try:
        lines = block["line"].cast(pa.string())
    except pa.ArrowInvalid:
        at = next(
            at for at, line in enumerate(block["line"].to_pylist()) if line.decode("utf-8", "ignore").encode() != line
        )
        raise InputError(f"{stream.where(block['number'][at].as_py())} is not utf-8. Check --encoding.") from None
    block = block.set_column(0, "line", lines)
    if pc.any(blank := pc.ascii_is_space(lines)).as_py():
        block = block.filter(pc.invert(blank))
    rows = connection.from_arrow(block)
    if stream.kind == "lines":
        texts = [f"rtrim(line, chr(13) || chr(10)) AS c{at}" for at in range(len(columns))]
        return rows.project(", ".join(["number", *texts]))
    paths = ", ".join(literal(_pointer(name, stream.header)) for name in columns)
    values = [f"v[{at + 1}] AS c{at}" for at in range(len(columns))]
    extracted = rows.project(f"number, json_extract_string(line, [{paths}]) AS v")
    try:
        return connection.from_arrow(extracted.project(", ".join(["number", *values])).to_arrow_table())
    except duckdb.InvalidInputException:
        number, line = rows.filter("NOT json_valid(line)").project("number, line").limit(1).fetchall()[0]
        raise InputError(f"{stream.where(number)} is not JSON: {quoted(line.strip())}. Mend or remove it.") from None


def _pointer(name: str, header: Sequence[str]) -> str:
    """Return the JSON pointer of a key. A dot leads into an object only where the header has that object."""
    keys = name.split(".") if name.rpartition(".")[0] in header else [name]
    return "".join("/" + key.replace("~", "~0").replace("/", "~1") for key in keys)
