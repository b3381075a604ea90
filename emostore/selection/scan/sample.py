"""Keep, of a stream of passages, those with the lowest hashes for each word and group, and count them all.

A passage's rank is a hash of the seed and its text. So the sample does not depend on the order in which blocks are
read, two samples merge into the sample of both, and equal texts have one rank and count once.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from emostore.errors import InputError
from emostore.inputs.dates import DateOrder, iso_dates
from emostore.inputs.records import ANONYMOUS
from emostore.inputs.texts import NO_TEXT
from emostore.selection.columns import groups_of, typed
from emostore.selection.sampling import BACKGROUND_FACTOR
from emostore.selection.scan import streams
from emostore.selection.scan.quick_filter import connect, literal
from emostore.selection.scan.streams import Stream
from emostore.selection.settings import Settings
from emostore.selection.tables import MAX_OCCURRENCES

OTHER = -1  # in place of a word's number: a passage that holds none of the words
_UNBOUNDED = np.iinfo(np.uint64).max
_MAX_VALUES = 1_000_000
_PRUNE_ROWS = 50_000
_FILES_LOOKED_AT = 3
_ROWS_LOOKED_AT = 2_000
_LONGEST_NAME = 300  # a thread may be named by its title


@dataclass(frozen=True)
class Query:
    """What a scan looks for. `kept` includes the column of `--by`, and `quick` is the quick filter's condition."""

    settings: Settings
    text_column: str
    kept: tuple[str, ...]
    dates: DateOrder
    quick: str

    @property
    def others_limit(self) -> int:
        """How many passages without any of the words are kept of each group."""
        return BACKGROUND_FACTOR * self.settings.max_count

    def columns(self, stream: Stream) -> list[str | None]:
        """Return the text column and the kept ones as `Stream.column` names them."""
        flags = {name: "--by" if name == self.settings.by else "--keep-columns" for name in self.kept}
        kept = [stream.column(name.removesuffix(ANONYMOUS), flag) for name, flag in flags.items()]
        return [stream.column(self.text_column, "--text-column"), *kept]

    def groups(self, values: Sequence[str], nested: bool = False) -> pd.Series:
        """Map values of the `--by` column to their groups, of which the empty one is for missing values."""
        column = typed(pd.Series(iso_dates(values, self.settings.by, self.dates), dtype=str))
        return groups_of(column, nested=nested).astype(object).fillna("").set_axis(values)


@dataclass
class Reservoir:
    """The passages kept so far, and the counts.

    `rows` has `word` (a position in the settings' words, or `OTHER`), `value` (of `--by`), `rank`, `file`, `number` and
    the cells `c0` (the text), `c1`... `hits` has `word`, the `value`'s hash and `rank` for every passage with a word.
    """

    query: Query
    rows: list[pd.DataFrame] = field(default_factory=list)
    hits: list[pd.DataFrame] = field(default_factory=list)
    passages: Counter[str] = field(default_factory=Counter)
    empty: list[tuple[int, int, int]] = field(default_factory=list)  # file, first row and count of rows without text
    _bounds: dict[str, int] = field(default_factory=dict)  # by value: the rank that other text has to beat

    def add(self, file: int, block: pa.Table, words_in: Callable[[str], set[int]]) -> None:
        """Take in a block that `_ranked` made."""
        if without_text := block["rank"].null_count:
            first = block["number"].filter(block["rank"].is_null())[0].as_py()
            self.empty.append((file, first, without_text))
            block = block.filter(block["rank"].is_valid())
        if not len(block):
            return
        values, ranks = block["value"].combine_chunks().dictionary_encode(), block["rank"].to_numpy()
        codes, names = values.indices.to_numpy(), values.dictionary.to_pylist()
        self.passages.update(dict(zip(names, np.bincount(codes).tolist(), strict=True)))
        passed = np.flatnonzero(block["quick"].to_numpy())
        texts = block["c0"].take(passed).to_pylist()
        found = [(row, word) for row, text in zip(passed.tolist(), texts, strict=True) for word in words_in(text)]
        rows, words = np.array(found, np.int64).reshape(-1, 2).T
        hashes = _hashes(names)[codes[rows]]
        self.hits.append(pd.DataFrame({"word": words.astype(np.int32), "value": hashes, "rank": ranks[rows]}))
        if self.query.settings.by:
            bounds = np.array([self._bounds.get(name, _UNBOUNDED) for name in names], np.uint64)
            others = np.setdiff1d(np.flatnonzero(ranks <= bounds[codes]), rows)
            rows, words = np.append(rows, others), np.append(words, np.full(len(others), OTHER))
        self.rows.append(block.take(rows).drop_columns("quick").to_pandas().assign(word=words, file=file))
        if sum(map(len, self.rows[1:])) > max(_PRUNE_ROWS, len(self.rows[0]) // 2):
            self.prune()

    def merge(self, other: "Reservoir") -> None:
        """Take in the sample of other files."""
        self.rows, self.hits, self.empty = self.rows + other.rows, self.hits + other.hits, self.empty + other.empty
        self.passages.update(other.passages)
        self.prune()

    def prune(self) -> None:
        """Drop the rows that can no longer be in the sample, whatever periods the values still to come call for."""
        settings = self.query.settings
        if len(self.passages) > _MAX_VALUES:
            raise InputError(f"The column {settings.by!r} has over {_MAX_VALUES:,} values. Give --by one with groups.")
        if not self.rows:
            return
        values = list(self.passages)
        try:
            groups = self.query.groups(values, nested=True)
        except InputError:  # dates still to come may show which number is the day
            groups = pd.Series(values, values)
        self.rows = [self.lowest(groups)]
        others = self.rows[0][self.rows[0]["word"] == OTHER].groupby("stratum")["rank"].agg(["max", "size"])
        bounds = others["max"][others["size"] == self.query.others_limit].to_dict()
        self._bounds = {value: bounds[group] for value, group in groups.items() if group in bounds}

    def lowest(self, groups: pd.Series) -> pd.DataFrame:
        """Return the sample's rows, with `stratum`, and with `sampled` to mark those within `--max-count`."""
        settings = self.query.settings
        rows = pd.concat(self.rows, ignore_index=True).sort_values(["rank", "file", "number"])
        rows = rows.assign(stratum=rows["value"].map(groups)).drop_duplicates(["word", "stratum", "rank"])
        is_other = rows["word"] == OTHER
        limit = np.where(is_other, self.query.others_limit, settings.max_count)
        rows["sampled"] = rows.groupby(["word", "stratum"]).cumcount() < limit
        rows = rows[rows["sampled"] | (settings.all_occurrences & ~is_other)]
        if len(rows) > MAX_OCCURRENCES:
            remedy = "Leave out --all-occurrences" if settings.all_occurrences else "Lower --max-count"
            raise InputError(
                f"The sample has passed {MAX_OCCURRENCES:,} passages, which is all that a store holds. "
                f"{remedy}, or choose fewer --words, or a --by with fewer groups."
            )
        return rows

    def counts(self, groups: pd.Series) -> pd.DataFrame:
        """Return, for each word and group, the passages with the word (`count` without copies) and all `passages`."""
        codes, names = pd.factorize(groups)
        hits = pd.concat(self.hits, ignore_index=True)
        hits["value"] = codes[pd.Index(_hashes(groups.index)).get_indexer(hits["value"])]
        found = hits.groupby(["word", "value"], as_index=False)["rank"].agg(["nunique", "size"])
        passages = np.bincount(codes, [self.passages[value] for value in groups.index]).astype(np.int64)
        counts = {
            "word": pd.array(self.query.settings.word_names, dtype=str).take(found["word"]),
            "group": names.astype(str)[found["value"]],
            "count": found["nunique"],
            "with_copies": found["size"],
            "passages": passages[found["value"]],
        }
        return pd.DataFrame(counts).sort_values(["word", "group"], ignore_index=True)


def possible_units(query: Query, files: Sequence[Stream]) -> list[str]:
    """Name the anonymous copies of the columns that a scan with `--by` reads beside the kept ones.

    Reading every field of a dump would be slow, so its first rows rule out those that hold flags, prose or objects.
    """
    taken = query.columns(files[0])
    shared = set.intersection(*(set(each.header) for each in files))
    names = [name for name in files[0].header if name.strip() and name in shared and name not in taken]
    if not (query.settings.by and names):
        return []
    heads = []
    with connect() as connection:
        for stream in files[:_FILES_LOOKED_AT]:
            for block in islice(streams.blocks(stream, names, lambda _: None), 1):
                heads.append(streams.cells(stream, block.slice(0, _ROWS_LOOKED_AT), names, connection).df())
    found = []
    for at, name in enumerate(names if heads else ()):
        values = pd.concat([head[f"c{at}"] for head in heads]).dropna().drop_duplicates().astype(str)
        is_flag = values.str.lower().isin(["", "true", "false"]).all()
        if not is_flag and values.str.len().median() <= _LONGEST_NAME and not values.str.match(r'\{|\[["{\]]').all():
            found.append(name + ANONYMOUS)
    return found


def _hashes(values: Iterable[str]) -> np.ndarray:
    """Return numbers that stand for values in `Reservoir.hits`, and are the same in every process."""
    return np.array([xxhash.xxh3_64_intdigest(value.encode()) for value in values], np.uint64)


def sample_files(
    query: Query, files: dict[int, Stream], threads: int, advance: Callable[[float], None] = lambda _: None
) -> Reservoir:
    """Scan files, by their numbers. This thread decompresses and matches, while `threads` others parse and filter."""
    matcher, sample = query.settings.matcher(), Reservoir(query)
    numbers = {matcher.key(word): number for number, word in enumerate(query.settings.words)}
    spot = matcher.spotter(numbers)
    with connect() as connection, ThreadPoolExecutor(threads) as pool:
        for file, stream in files.items():
            named = query.columns(stream)
            blocks = streams.blocks(stream, [name for name in named if name is not None], advance)
            for block in _ahead(pool, partial(_ranked, query, stream, named, connection), blocks, threads):
                sample.add(file, block, lambda text: {numbers[key] for key in spot(text)})
    sample.prune()
    return sample


def _ahead(pool: ThreadPoolExecutor, function: Callable, items: Iterator, limit: int) -> Iterator:
    """Like `pool.map`, but it reads only `limit` items ahead."""
    running: deque = deque()
    for item in items:
        running.append(pool.submit(function, item))
        if len(running) > limit:
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def _ranked(query: Query, stream: Stream, named: list[str | None], connection: Any, block: pa.Table) -> pa.Table:
    """Return a block's cells, its `value` of `--by`, its `rank` (null without text) and the `quick` filter's say."""
    read = [name for name in named if name is not None]
    places = {"file": stream.name, "folder": stream.name.rpartition("/")[0]}
    cells = [
        literal(places[asked.strip().lower()]) if name is None else f"coalesce(c{read.index(name)}, '')"
        for asked, name in zip([query.text_column, *query.kept], named, strict=True)
    ]
    by = query.settings.by
    value = _coarse(cells[1 + query.kept.index(by)], query) if by else "''"
    kept = [f"{cell} AS c{at}" for at, cell in enumerate(cells) if at]
    is_empty = f"text IN ({', '.join(map(literal, sorted(NO_TEXT)))}) OR NOT regexp_matches(text, '[^\\s\\pZ]')"
    rank = f"CASE WHEN {is_empty} THEN NULL ELSE md5_number_lower('{query.settings.seed:d} ' || text) END"
    with connection.cursor() as cursor:
        rows = streams.cells(stream, block, read, cursor)
        rows = rows.project(", ".join(["number", f"{value} AS value", f"{cells[0]} AS text", *kept]))
        return rows.project(f"* EXCLUDE (text), text AS c0, {rank} AS rank, {query.quick} AS quick").to_arrow_table()


def _coarse(cell: str, query: Query) -> str:
    """Round times down to the hour or day, so that Python sees thousands of distinct values and not millions."""
    if iso_dates(["1600000000"], query.settings.by, query.dates) == ["1600000000"]:  # not named like a date
        is_clock = f"regexp_matches({cell}, '\\d{{4}}') AND contains({cell}, ':')"
        return f"CASE WHEN {is_clock} THEN {_to_the_hour(cell)} ELSE {cell} END"
    digits = f"split_part({cell}, '.', 1)"
    day = f"(86400 * CAST(pow(1000, (length({digits}) - 9) // 3) AS BIGINT))"  # seconds, or milliseconds and so on
    unix = f"CAST(CAST({digits} AS BIGINT) // {day} * {day} AS VARCHAR)"
    seconds = f"TRY_CAST({cell} AS BIGINT)"  # ten digits are the usual case, and need no pattern
    return (
        f"CASE WHEN strlen({cell}) = 10 AND {seconds} >= 1000000000 THEN CAST({seconds} // 86400 * 86400 AS VARCHAR) "
        f"WHEN regexp_full_match({cell}, '[1-9]\\d{{8,17}}(\\.\\d*)?') THEN {unix} ELSE {_to_the_hour(cell)} END"
    )


def _to_the_hour(cell: str) -> str:
    return f"regexp_replace({cell}, '([ T]\\d\\d?):\\d\\d(:\\d\\d(\\.\\d+)?)?', '\\1:00:00')"
