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
from emostore.selection import explain, rule
from emostore.selection.settings import Settings
from emostore.selection.weights import sampling_weights
from emostore.store.columns import typed
from emostore.store.manifest import ModelRecord
from emostore.store.reader import Names, Numbers, Store
from emostore.store.tables import SENTENCE_COLUMNS

__all__ = ["ModelRecord", "Names", "Numbers", "Source", "Uses", "View", "uses_of"]

View = Literal["word", "sentence", "both"]


class Uses:
    """Some of a store's occurrences. `store.select(...)` makes one, and every analysis takes one in place of a store.

    `table` is indexed by `row`, the position in `store.occurrences`. Its columns are `word`, `role`, `emotion`,
    `sentence`, `start`, `end`, `form`, `sampled` and `weight`, then the sentence's `text`, `labels`, `split`,
    `text_id` and kept columns. `weight` is the number of the corpus's uses that the row stands for.
    """

    def __init__(self, store: Store, occurrences: pd.DataFrame | None = None, settings: Settings | None = None) -> None:
        self._store = store
        self.name = store.name
        self.settings = settings or store.settings
        if occurrences is None:
            roles = store.words.set_index("word")["role"]
            occurrences = store.occurrences.rename_axis("row")
            occurrences.insert(1, "role", occurrences["word"].map(roles))
        self._occurrences = occurrences
        self._unfiltered = occurrences  # weights depend on all of a word's stored uses, not only the selected ones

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
        mentions = self.mentions if self.settings.emotions else None
        weights = sampling_weights(self._unfiltered, self.sentences, mentions, self.settings)
        own = self._occurrences.assign(weight=pd.Series(weights, self._unfiltered.index))
        about = self.sentences.iloc[own["sentence"]].set_axis(own.index)
        return pd.concat([own, about], axis=1)

    @property
    def occurrences(self) -> pd.DataFrame:
        """The columns of `table` up to `sampled`, which are quicker to get."""
        return self._occurrences.copy(deep=False)

    @cached_property
    def sentences(self) -> pd.DataFrame:
        """The whole corpus by sentence id, with typed kept columns. One named like a use's own gets `kept_` first."""
        frame = self._store.sentences
        kept = [name for name in frame if name not in SENTENCE_COLUMNS]
        taken = {"row", "weight", *self._occurrences}
        frame = frame.assign(**{name: typed(frame[name]) for name in kept})
        return frame.rename(columns={name: f"kept_{name}" for name in kept if name in taken})

    @property
    def kept_columns(self) -> list[str]:
        """The names of the corpus's own columns."""
        return [name for name in self.sentences if name not in SENTENCE_COLUMNS]

    def column(self, name: str) -> str:
        """Return the name of a column of `table`, given in any letter case."""
        for each in (f"kept_{name}", name):
            if each in self.kept_columns:
                return each
        columns = [*self._occurrences, "weight", *self.sentences]
        found = [each for each in columns if each == name] or [c for c in columns if c.lower() == name.strip().lower()]
        if len(found) != 1:
            error = unknown("column", name, [*self.kept_columns, *columns[: -len(self.kept_columns) or None]])
            remedy = "To add one of the corpus, repeat its `emostore extract` command with `--keep-columns`."
            raise type(error)(f"{error.message} {remedy}")
        return found[0]

    def select(self, **filters: Any) -> "Uses":
        """Keep the uses whose columns have the given values. A filter takes a value, several, or a function."""
        keep = np.ones(len(self), bool)
        for name, wanted in filters.items():
            if wanted is None:
                continue
            if name in ("word", "emotion", "sentence") and not callable(wanted):
                keep &= self._occurrences.index.isin(self._store.rows(**{name: wanted}))
                continue
            column = name if name in self._occurrences else self.column(name)
            keep &= _matches((self._occurrences if column in self._occurrences else self.table)[column], wanted)
        return self.take(keep)

    def take(self, keep: np.ndarray | pd.Series) -> "Uses":
        """Keep the uses at some positions of `table`, or where a mask is true."""
        part = Uses(self._store, self._occurrences.iloc[np.asarray(keep)], self.settings)
        part._unfiltered = self._unfiltered
        if "sentences" in vars(self):
            part.sentences = self.sentences
        return part

    def sample(
        self,
        *,
        min_count: int | None = None,
        min_share: float | None = None,
        max_count: int | None = None,
        roles: Iterable[str] = ("target", "single", "other"),
    ) -> "Uses":
        """Return the capped sample of the words with these `roles`, under the store's settings or stricter ones."""
        given = {"min_count": min_count, "min_share": min_share, "max_count": max_count}
        changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
        settings, roles = replace(self.settings, **changes), list(roles)
        if settings == self.settings:
            stored = self._unfiltered[self._unfiltered["sampled"]]
        else:
            stored = self._sampled_again(settings, roles)
        capped = Uses(self._store, stored, replace(settings, all_occurrences=False))
        return capped.take(stored["role"].isin(roles) & stored.index.isin(self._occurrences.index))

    def _sampled_again(self, settings: Settings, roles: list[str]) -> pd.DataFrame:
        stored, flags = self._unfiltered, settings.flags(Settings(emotions=self.emotions))
        remedy = f"To get them, with the same corpus, lexicon and models: `emostore extract CORPUS NEW-STORE {flags}`"
        if not self.emotions:
            if settings.max_count > self.settings.max_count and not settings.all_occurrences:
                raise StoreError(f"{self.name} holds at most {self.settings.max_count} sentences a word.\n{remedy}")
            first = stored.drop_duplicates(["word", "sentence"]).assign(emotion="")
            return stored.loc[rule.capped(first, settings.max_count, settings.seed).index].assign(sampled=True)
        if self.mentions is None:
            raise StoreError(f"{self.name} is a partial export, so it supports only the selection it was made with.")
        choice = rule.choose(self.mentions, self.sentences, settings)
        if not choice.roles:
            raise TooLittleDataError(explain.nearest_misses(choice.counts, self.mentions, self.sentences, settings))
        key = ["word", "sentence", "start"]
        needed = choice.sample[[*key, "emotion"]].assign(role=choice.sample["word"].map(choice.roles))
        rest = stored.drop(columns=["emotion", "role"]).reset_index().drop_duplicates(key)
        sample = needed[needed["role"].isin(roles)].merge(rest, on=key, how="left")
        if len(lacking := sample[sample["row"].isna()]):
            examples = ", ".join(lacking["word"].unique()[:5])
            raise StoreError(f"{self.name} lacks {len(lacking):,} rows of this selection ({examples}).\n{remedy}")
        sample = sample.astype({"row": "int64", "end": "int64"}).set_index("row").sort_index()
        return sample.assign(sampled=True)[stored.columns]

    # The corpus behind it

    @property
    def emotions(self) -> tuple[str, ...]:
        """The emotions studied, sorted; none in a store without labels."""
        return self.settings.emotions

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


def _matches(values: pd.Series, wanted: Any) -> np.ndarray:
    if callable(wanted):
        return pd.Series(wanted(values)).fillna(False).to_numpy(bool)
    several = [wanted] if isinstance(wanted, str) or not isinstance(wanted, Iterable) else list(wanted)
    if values.name == "labels":
        return values.map(lambda labels: not set(several).isdisjoint(labels)).to_numpy(bool)
    if values.dtype.kind in "iufM":
        convert = pd.to_datetime if values.dtype.kind == "M" else pd.to_numeric
        return values.isin(convert(pd.Series(several), errors="coerce").dropna()).to_numpy(bool)
    return values.isin(several if values.dtype.kind == "b" else map(str, several)).to_numpy(bool)
