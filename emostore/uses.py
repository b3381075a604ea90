"""A selection of uses: a table with a row for each occurrence of a word, and their vectors on demand.

It is all that an analysis sees of a store.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from emostore.errors import InputError, StoreError, TooLittleDataError, unknown
from emostore.inputs.records import Lexicon, Origin
from emostore.selection import explain, rule, sampling
from emostore.selection.columns import typed
from emostore.selection.settings import Settings
from emostore.store.manifest import ModelRecord, Provenance
from emostore.store.reader import Names, Numbers, Store
from emostore.store.tables import OCCURRENCE_COLUMNS, SENTENCE_COLUMNS

__all__ = ["ModelRecord", "Names", "Numbers", "Provenance", "Source", "Uses", "View", "typed", "uses_of"]

View = Literal["word", "sentence", "both"]
_CACHED = ("sentences", "mentions", "text_ids", "table")


class Uses:
    """Some of a store's occurrences. `store.select(...)` makes one, and every analysis takes one in place of a store.

    `table` is indexed by `row`, the position in `store.occurrences`. Its columns are `word`, `role`, `emotion`,
    `sentence`, `start`, `end`, `form`, `sampled` and `weight`, then the sentence's `text`, `labels`, `split`,
    `text_id` and kept columns. `weight` is the number of the corpus's distinct texts that the row stands for. With
    `--by` there is also `stratum`, the row's group or period; marked spans have `span_labels` and their own columns.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self.name = store.name
        self.settings = store.settings
        self._occurrences = _stored_uses(store)
        self._unfiltered = self._occurrences  # a sample is drawn from all of a word's stored uses, then filtered
        self._passes = np.ones(len(self.text_ids), bool)  # by sentence: the filters on the sentences' own columns
        self._spans_corpus = True  # there has been no other filter
        self.repeats = 0

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what a worker can read from the store."""
        return {name: value for name, value in vars(self).items() if name not in _CACHED}

    def __len__(self) -> int:
        return len(self._occurrences)

    def __repr__(self) -> str:
        return f"<Uses of {self.name}: {len(self):,} uses of {self._occurrences['word'].nunique()} words>"

    def _repr_html_(self) -> str:
        return self.table._repr_html_()

    # The table

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each use. Kept columns hold numbers or dates where all their values are such."""
        own = self._occurrences
        if own["weight"].hasnans:
            own = own.assign(weight=self._weighted()["weight"])
        shared = own.columns.intersection(self.sentences.columns)  # a span's own value wins over its sentence's
        ids, positions = np.unique(own["sentence"], return_inverse=True)
        about = self.sentences.drop(columns=shared).iloc[ids]
        # As objects the rows share their sentence's text; Arrow's strings would copy it for each use.
        about = about.astype({"text": object}) if self.has_text else about
        return pd.concat([own, about.iloc[positions].set_axis(own.index)], axis=1)

    def _weighted(self) -> pd.DataFrame:
        """Return all stored uses with `text_id`, and with the weights that release 0.1.0 did not record."""
        stored = self._unfiltered.assign(text_id=self.text_ids[self._unfiltered["sentence"]])
        if stored["weight"].hasnans and self.mentions is not None and not (self.marks_spans or self._holds_all):
            mentions = self.mentions[self.mentions["word"].isin(stored["word"])]
            counts = rule.choose(mentions, self.sentences, self._store.settings).counts.set_index(["word", "emotion"])
            totals = counts["count"].reindex(pd.MultiIndex.from_frame(stored[["word", "emotion"]])).to_numpy()
            texts = stored.groupby(["word", "emotion"], dropna=False)["text_id"].transform("nunique")
            stored["weight"] = stored["weight"].fillna((totals / texts).clip(lower=1))
        return stored.fillna({"weight": 1.0})

    @cached_property
    def text_ids(self) -> np.ndarray:
        """The column `text_id` of `sentences`, without the cost of reading their text."""
        return self._store.arrays.kept(self._store.manifest.tables["sentences"]["text_id"])

    @property
    def _holds_all(self) -> bool:
        return self._store.settings.all_occurrences

    @property
    def occurrences(self) -> pd.DataFrame:
        """The uses' own columns of `table`, but for `weight`. They are quicker to get."""
        return self._occurrences.drop(columns="weight")

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """The whole corpus by sentence id, with typed kept columns. One named like a use's own gets `kept_` first."""
        frame = self._store.sentences
        kept = [name for name in frame if name not in SENTENCE_COLUMNS]
        taken = {"row", "role", *OCCURRENCE_COLUMNS}
        frame = frame.assign(**{name: typed(frame[name]) for name in kept})
        return frame.rename(columns={name: f"kept_{name}" for name in kept if name in taken})

    @property
    def kept_columns(self) -> list[str]:
        """The names of the corpus's own columns."""
        return [name for name in self.sentences if name not in SENTENCE_COLUMNS]

    @property
    def span_columns(self) -> list[str]:
        """The names of the corpus's own columns that describe a marked span, such as its rating."""
        return [name for name in self._occurrences if name not in ("role", *OCCURRENCE_COLUMNS)]

    @property
    def unit(self) -> str | None:
        """The column that names independent units by default: `document`, where sentences were cut from documents."""
        return "document" if "document" in self._store.manifest.tables["sentences"] else None

    def column(self, name: str) -> str:
        """Return the name of a column of `table`, given in any letter case."""
        own = [*self.span_columns, *self.kept_columns]
        columns = list(dict.fromkeys([*own, *self._occurrences, *self.sentences]))
        for spellings in ([f"kept_{name}", name], [f"kept_{name.strip()}".lower(), name.strip().lower()]):
            for spelling in spellings:
                found = [c for c in columns if c == spelling] or [c for c in columns if c.lower() == spelling]
                if len(found) == 1:
                    return found[0]
        error = unknown("column", name, columns)
        remedy = "To add one of the corpus, repeat its `emostore extract` command with `--keep-columns`."
        raise type(error)(f"{error.message} {remedy}")

    def select(self, **filters: Any) -> "Uses":
        """Keep the uses whose columns have the given values. A filter takes a value, several, or a function."""
        keep, passes, spans_corpus = np.ones(len(self), bool), self._passes, self._spans_corpus
        for name, wanted in filters.items():
            if wanted is None:
                continue
            column = name if name in self._occurrences and name not in ("weight", "stratum") else self.column(name)
            if column not in self._occurrences:
                passes = passes & _matches(self.sentences[column], wanted)
                continue
            spans_corpus = False
            if column in ("word", "emotion", "sentence") and not callable(wanted):
                keep &= self._occurrences.index.isin(self._store.rows(**{column: wanted}))
            else:
                keep &= _matches((self.table if column == "weight" else self._occurrences)[column], wanted)
        part = self.take(keep & passes[self._occurrences["sentence"]])
        part._passes, part._spans_corpus = passes, spans_corpus
        return part

    def take(self, keep: np.ndarray | pd.Series) -> "Uses":
        """Keep the uses at some positions of `table`, or where a mask is true."""
        return self._with(self._occurrences.iloc[np.asarray(keep)], self._unfiltered, self.settings)

    def _with(self, occurrences: pd.DataFrame, unfiltered: pd.DataFrame, settings: Settings) -> "Uses":
        part = object.__new__(Uses)
        vars(part).update({name: value for name, value in vars(self).items() if name != "table"})
        part._occurrences, part._unfiltered, part.settings, part._spans_corpus = (
            occurrences,
            unfiltered,
            settings,
            False,
        )
        return part

    def distinct(self, within: str | None = None) -> "Uses":
        """Keep one of the uses that are the same word at the same place in equal texts, or one for each `within`."""
        own = self._occurrences
        place = own[["word", "start", "end"]].assign(text_id=self.text_ids[own["sentence"]])
        if within:
            place["within"] = self.table[self.column(within)]
        sampled_first = place.loc[own.sort_values("sampled", ascending=False, kind="stable").index]
        part = self.take(~sampled_first.duplicated().reindex(own.index))
        part._spans_corpus = self._spans_corpus
        return part

    def sample(
        self,
        *,
        min_count: int | None = None,
        min_share: float | None = None,
        max_count: int | None = None,
        roles: Iterable[str] = ("target", "single", "other"),
    ) -> "Uses":
        """Return the capped sample of the words with these `roles`, under the store's settings or stricter ones.

        Equal texts are in it once: `repeats` counts the copies left out. Its weights stand for all of a word's uses.
        """
        given = {"min_count": min_count, "min_share": min_share, "max_count": max_count}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        settings, roles, stored = replace(self.settings, **changes), list(roles), self._weighted()
        rows = stored[stored["sampled"]] if settings == self.settings else self._sampled_again(stored, settings, roles)
        rows = rows[rows["role"].isin(roles)]
        # Of a text's copies, keep a selected one with their commonest label.
        place, selected = ["word", "text_id", "start", "end"], rows.index.isin(self._occurrences.index)
        votes = rows.groupby([*place, "emotion"], dropna=False)["start"].transform("size")
        rows = rows.iloc[np.lexsort([-votes, ~selected])].drop_duplicates(place).sort_index()
        rows = rows.assign(weight=sampling.reweighted(rows, stored)).drop(columns="text_id")
        sample = self._with(
            rows[rows.index.isin(self._occurrences.index)], rows, replace(settings, all_occurrences=False)
        )
        sample.repeats, sample._spans_corpus = int(selected.sum()) - len(sample), self._spans_corpus
        return sample

    def _sampled_again(self, stored: pd.DataFrame, settings: Settings, roles: list[str]) -> pd.DataFrame:
        made = self.settings
        if (settings.min_count, settings.min_share) == (made.min_count, made.min_share):
            remedy = f"To get them: `emostore extract STORE --max-count {settings.max_count}`"
            if settings.max_count <= made.max_count:
                return sampling.capped_again(stored[stored["sampled"]], settings)
        else:
            flags = settings.flags(Settings(emotions=self.emotions))
            remedy = (
                f"To get them, with the same corpus, lexicon and models: `emostore extract CORPUS NEW-STORE {flags}`"
            )
        other = stored[(stored["role"] == "other") & (stored["sampled"] | made.all_occurrences)]
        if not self.emotions:
            if settings.max_count > made.max_count and not made.all_occurrences:
                raise StoreError(f"{self.name} holds at most {made.max_count} sentences a word.\n{remedy}")
            return sampling.capped_again(sampling.distinct(other), settings)
        if self.mentions is None:
            raise StoreError(f"{self.name} is a partial export, so it supports only the selection it was made with.")
        sentences = self.sentences[["labels", "text_id"]]
        if self._unfiltered["weight"].hasnans:  # 0.1.0 drew its sample from every copy of a text
            sentences = sentences.assign(text_id=sentences.index)
        choice = rule.choose(self.mentions, sentences, settings)
        other = sampling.capped_again(sampling.distinct(other[~other["word"].isin(choice.roles)]), settings)
        if not choice.roles and not (len(other) and "other" in roles):
            raise TooLittleDataError(explain.nearest_misses(choice.counts, self.mentions, sentences, settings))
        key = ["word", "sentence", "start"]
        needed = choice.sample[[*key, "emotion"]].assign(role=choice.sample["word"].map(choice.roles))
        rest = stored.drop(columns=["emotion", "role"]).reset_index().drop_duplicates(key)
        sample = needed[needed["role"].isin(roles)].merge(rest, on=key, how="left")
        if len(lacking := sample[sample["row"].isna()]):
            examples = ", ".join(lacking["word"].unique()[:5])
            raise StoreError(f"{self.name} lacks {len(lacking):,} rows of this selection ({examples}).\n{remedy}")
        sample = sample.set_index("row")[stored.columns].assign(sampled=True).astype(stored.dtypes)
        return pd.concat([sample, other]).sort_index()

    # The corpus behind it

    @property
    def emotions(self) -> tuple[str, ...]:
        """The emotions studied, sorted; none in a store without labels."""
        return self.settings.emotions

    @property
    def labels(self) -> tuple[str, ...]:
        """Every label of the corpus, studied or not, sorted."""
        return tuple(self._store.manifest.labels)

    @property
    def marks_spans(self) -> bool:
        """Whether the corpus marked its own words, so that a use's `emotion` is the word's and not its sentence's."""
        return self._store.manifest.marks_spans

    @property
    def partial_words(self) -> list[str]:
        """The words that were sampled by label, and whose uses under other labels or none are not stored at all."""
        words = self._occurrences.loc[self._occurrences["role"] != "other", "word"].unique().tolist()
        if not words or self._holds_all or self.settings.by or self.marks_spans:
            return []
        if self.mentions is None or not self.has_text:
            return words
        mentions = self.mentions[self.mentions["word"].isin(words)]
        texts = pd.Series(self.text_ids[mentions["sentence"]], mentions.index).groupby(mentions["word"]).nunique()
        counted = rule.choose(mentions, self.sentences, self._store.settings).counts.groupby("word")["count"].sum()
        partial = set(texts.index[texts > counted])
        if len(partial) < len(words):
            labelled = rule.label_matrix(self.sentences["labels"], self.emotions).any(axis=1)
            unlabelled = self.sentences[~np.isin(self.text_ids, self.text_ids[labelled])]
            partial.update(*self._words_in(unlabelled))
        return [word for word in words if word in partial]

    @property
    def counts(self) -> pd.DataFrame | None:
        """For each `word` and `group` of `--by`, the corpus's texts with the word and all its `passages`.

        `count` takes equal texts once, and `with_copies` does not, so a frequency is `with_copies / passages`.
        """
        if "counts" not in self._store.manifest.tables:
            return None
        counts = self._store.table("counts")
        return counts[counts["word"].isin(self._occurrences["word"])].reset_index(drop=True)

    @property
    def corpus(self) -> pd.DataFrame:
        """The rows of `sentences` that the selection covers, with or without a stored word.

        Filters on the sentences' own columns leave all that pass. Any other leaves those of the selected uses.
        """
        if not self._spans_corpus:
            return self.sentences.iloc[np.unique(self._occurrences["sentence"])]
        return self.sentences[self._passes]

    def background(self, model: str | None = None) -> pd.DataFrame:
        """Return rows of `sentences` that have a vector and show the corpus's own tone, with a `weight`.

        They are `--by`'s sample of each group's text, or all the corpus after `--all-sentences`, or else none. Filters
        on the sentences' columns apply. `words` lists the stored words that each holds, which are mostly none.
        """
        ids, tables = self.sentence_ids(model), self._store.manifest.tables
        if len(ids) < len(self.sentences) or self._store.manifest.scanned:
            ids = np.intersect1d(
                ids, self._store.table("background")["sentence"] if "background" in tables else ids[:0]
            )
        rows = self.sentences.iloc[ids].assign(weight=1.0)
        if len(ids) < len(self.sentences) and "counts" in tables:
            groups = self._store.table("background").set_index("sentence")["group"].loc[ids]
            passages = self._store.table("counts").groupby("group")["passages"].max()
            rows["weight"] = groups.map(passages / groups.value_counts()).fillna(1.0).to_numpy(float)
        rows = rows[self._passes[ids]]
        return rows.assign(words=self._words_in(rows))

    def _words_in(self, sentences: pd.DataFrame) -> list[tuple[str, ...]]:
        stored = self._store.occurrences
        if self._holds_all or self.marks_spans or not self.has_text:
            of_sentence: dict[int, dict[str, None]] = {}
            for sentence, word in zip(stored["sentence"].tolist(), stored["word"].tolist(), strict=True):
                of_sentence.setdefault(sentence, {})[word] = None
            return [tuple(of_sentence.get(each, ())) for each in sentences.index.tolist()]
        from emostore.selection.matching import Matcher

        matcher = Matcher(self.settings.match, self.settings.language)
        names = matcher.names(stored["word"].unique())
        spot = matcher.spotter(names)
        return [tuple(sorted(names[key] for key in spot(text))) for text in sentences["text"].tolist()]

    @cached_property
    def mentions(self) -> pd.DataFrame | None:
        """The candidate words' uses in labelled sentences, stored or not: `word`, `sentence`, `start`. May be gone."""
        return self._store.table("mentions") if "mentions" in self._store.manifest.tables else None

    @property
    def origins(self) -> dict[str, Origin]:
        """The name, terms of use and citation of the `corpus` and, if one was used, of the `lexicon`."""
        manifest = self._store.manifest
        return {"corpus": manifest.corpus} | ({"lexicon": manifest.lexicon} if manifest.lexicon else {})

    @property
    def lexicon(self) -> Lexicon | None:
        """The lexicon, if the store holds one."""
        return self._store.lexicon

    @property
    def has_text(self) -> bool:
        """Whether the sentences' text is here; `export --no-text` leaves it out."""
        return self._store.has_text

    def require_text(self, job: str) -> pd.Series:
        """Return the corpus's texts by sentence id, or explain why `job` cannot run."""
        return self._store.require_text(job)

    def require_lexicon(self, job: str) -> Lexicon:
        """Return the lexicon, or explain why `job` cannot run."""
        return self._store.require_lexicon(job)

    def word_names(self, words: Names) -> list[str]:
        """Return the stored names of `words`, whatever their case or Unicode form."""
        return self._store.word_names(words)

    # The vectors

    def model_names(self, models: Names = None) -> list[str]:
        """Return the full names of `models`, by default of all."""
        return self._store.model_names(models)

    def model(self, name: str | None = None) -> ModelRecord:
        """Return a model's `name`, `layers`, `dim` and `provenance`. The name may be left out if there is only one."""
        names = self.model_names(name)
        if len(names) > 1:
            raise InputError(f"{self.name} holds several models. Choose one with --model: {', '.join(names)}.")
        return self._store.model(names[0])

    def layers(self, model: str | None = None, layers: Numbers = None) -> list[int]:
        """Return a model's stored layers, or check the given ones. 0 is the embedding output; -1 is the last."""
        return self._store.layers(self.model(model).name, layers)

    def vectors(
        self, model: str | None = None, layer: Numbers = None, *, view: View = "word", rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Return float32 vectors in the order of `table`: (uses, dim) for one layer, else (layers, uses, dim).

        `rows` picks uses by `table`'s index, in any order. The view `both` puts word and sentence side by side.
        """
        name, rows = self.model(model).name, self._occurrences.index.to_numpy() if rows is None else rows
        if view not in ("word", "sentence", "both"):
            raise InputError(f"--view is word, sentence or both, not {view!r}.")
        if not isinstance(layer, int | np.integer):
            layers = self.layers(name, layer)
            out = np.empty((len(layers), len(rows), self.model(name).dim * (1 + (view == "both"))), np.float32)
            for position, each in enumerate(layers):
                out[position] = self.vectors(name, each, view=view, rows=rows)
            return out
        if view == "both":
            return np.hstack([self._store.vectors_at(name, int(layer), rows, each) for each in ("word", "sentence")])
        return self._store.vectors_at(name, int(layer), rows, view)

    def sentence_ids(self, model: str | None = None) -> np.ndarray:
        """Return the ascending ids of the corpus's sentences that have a vector, with or without a stored word."""
        return self._store.sentence_ids(self.model(model).name)

    def sentence_vectors(self, model: str | None, layer: int, sentences: Iterable[int]) -> np.ndarray:
        """Return float32 (len(sentences), dim) for sentence ids."""
        return self._store.sentence_vectors(self.model(model).name, layer, sentences)


Source = Uses | Store | os.PathLike[str] | str
"""What an analysis takes: a selection, an open store, or a store's location."""


def uses_of(source: Source) -> Uses:
    """Return a selection as it is, and all the uses of a store."""
    return source if isinstance(source, Uses) else Uses(source if isinstance(source, Store) else Store(source))


def _stored_uses(store: Store) -> pd.DataFrame:
    uses = store.occurrences.rename_axis("row")
    uses = uses.assign(**{name: typed(uses[name]) for name in uses if name not in OCCURRENCE_COLUMNS})
    if "weight" not in uses:
        uses.insert(uses.columns.get_loc("sampled") + 1, "weight", np.nan)
    if store.manifest.marks_spans and "span_labels" not in uses:
        uses["span_labels"] = [(each,) * bool(each) for each in uses["emotion"].fillna("")]
    uses.insert(1, "role", uses["word"].map(store.words.set_index("word")["role"]))
    return uses


def _matches(values: pd.Series, wanted: Any) -> np.ndarray:
    if callable(wanted):
        return pd.Series(wanted(values)).fillna(False).to_numpy(bool)
    several = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else list(wanted)
    if values.name in ("labels", "span_labels"):
        return values.map(lambda labels: not set(several).isdisjoint(labels)).to_numpy(bool)
    if values.dtype.kind in "iufM":
        convert = pd.to_datetime if values.dtype.kind == "M" else pd.to_numeric
        return values.isin(convert(pd.Series(several), errors="coerce").dropna()).to_numpy(bool)
    return values.isin(several if values.dtype.kind == "b" else map(str, several)).to_numpy(bool)
