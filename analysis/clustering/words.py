"""The words of an analysis: their sampled rows, gold labels, and the dev/test split."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xxhash

from analysis.clustering.scope import Scope
from emostore.errors import InputError, StoreError, TooLittleDataError
from emostore.progress import Progress
from emostore.selection import explain, rule
from emostore.store.reader import Names, Store


@dataclass(frozen=True)
class Word:
    """One word's occurrences, in sentence order: the store's own order would reveal the labels to a mixture.

    `rows` are positions in `store.occurrences`. `labels` index `emotions`, the word's own; without labels there are
    no `emotions`. `texts` are the sentences' `text_id`s, and `forms` number the word's spellings.
    """

    name: str
    role: str
    split: str
    emotions: tuple[str, ...]
    rows: np.ndarray
    labels: np.ndarray
    sentences: np.ndarray
    texts: np.ndarray
    forms: np.ndarray

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, keep: np.ndarray) -> "Word":
        """Return the word with some of its occurrences, and only the emotions that they have."""
        present, labels = np.unique(self.labels[keep], return_inverse=True)
        arrays = {name: getattr(self, name)[keep] for name in ("rows", "sentences", "texts", "forms")}
        emotions = tuple(self.emotions[each] for each in present) if self.emotions else ()
        return replace(self, emotions=emotions, labels=labels, **arrays)

    def rng(self, seed: int, purpose: str) -> np.random.Generator:
        """Return random numbers that depend on nothing but this word, so that no result depends on `jobs`."""
        return np.random.default_rng(_hash(seed, purpose, self.name))


def load_words(store: Store, scope: Scope, roles: Collection[str] = ("target",)) -> list[Word]:
    """Return the words that have these `roles` under the scope's selection. A third of each role are `dev` words."""
    sample, role_of = _sample(store, scope, roles)
    seed = scope.get("seed", 0)
    split_of: dict[str, str] = {}
    for role in roles:
        ranked = sorted((word for word in role_of if role_of[word] == role), key=lambda w: _hash(seed, "split", w))
        split_of |= {word: "dev" if n < math.ceil(len(ranked) / 3) else "test" for n, word in enumerate(ranked)}

    text_ids = store.arrays.kept(store.manifest.tables["sentences"]["text_id"])
    words = []
    for name, own in sample[sample["word"].isin(split_of)].sort_values(["sentence", "start"]).groupby("word"):
        labels, emotions = pd.factorize(own["emotion"], sort=True)
        sentences = own["sentence"].to_numpy()
        arrays = own["row"].to_numpy(np.int64), labels, sentences, text_ids[sentences], pd.factorize(own["form"])[0]
        words.append(Word(str(name), role_of[str(name)], split_of[str(name)], tuple(emotions), *arrays))
    return words


def require_targets(store: Store, words: Sequence[Word], job: str, *, test: bool = False) -> None:
    """Explain why `job` cannot run, unless there is a target word to tune on and, if asked for, one to `test` on."""
    if not store.emotions:
        raise TooLittleDataError(f"{job} needs labels, and {store.name} has none. Try `emostore cluster --k 2`.")
    found = sum(word.role == "target" for word in words)
    if found < 1 + test:
        wanted = "a dev word and a test word, each" if test else "a word"
        raise TooLittleDataError(
            f"{job} needs {wanted} with two or more emotions, and this selection has {found}. "
            "Extract more words, or with a lower --min-count."
        )


def shown(store: Store, words: Sequence[Word], names: Names) -> list[Word]:
    """Keep the words that the user asked to see; all of them by default."""
    if names is None:
        return list(words)
    wanted = store.word_names(names)
    if absent := [name for name in wanted if name not in {word.name for word in words}]:
        raise InputError(f"This analysis leaves out {', '.join(absent)}: too few emotions under this selection.")
    return [word for word in words if word.name in wanted]


def in_split(words: Sequence[Word], split: str) -> list[Word]:
    """Keep the `dev` or the `test` words."""
    return [word for word in words if word.split == split]


def scored(store: Store, words: Sequence[Word], names: Names, progress: Progress) -> list[Word]:
    """Keep the test words or, if the user named some, those."""
    chosen = in_split(words, "test") if names is None else shown(store, words, names)
    if dev := [word.name for word in in_split(chosen, "dev")]:
        progress.note(f"Settings were chosen on dev words, so these score optimistically: {', '.join(dev)}.")
    return chosen


def sentences_with(store: Store, words: Sequence[Word]) -> np.ndarray:
    """Return the sentences that have a studied emotion and use any of the words, sampled or not."""
    mentions = store.table("mentions")
    return np.unique(mentions["sentence"][mentions["word"].isin([word.name for word in words])])


def _sample(store: Store, scope: Scope, roles: Collection[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    stored = store.occurrences.reset_index(names="row")
    changes = {
        name: value for name in ("min_count", "min_share", "max_count") if (value := scope.get(name)) is not None
    }
    settings = replace(store.settings, **changes)  # type: ignore[arg-type]
    role_of = dict(zip(store.words["word"], store.words["role"], strict=True))
    if settings == store.settings:
        return stored[stored["sampled"]], role_of

    command = f"emostore extract CORPUS NEW-STORE {settings.flags(replace(type(settings)(), emotions=store.emotions))}"
    refusal = f"To get them, with the same corpus, lexicon and models: {command}"
    if not store.emotions:
        if settings.max_count > store.settings.max_count and not settings.all_occurrences:
            raise StoreError(f"{store.name} holds at most {store.settings.max_count} sentences a word.\n{refusal}")
        first = stored.drop_duplicates(["word", "sentence"]).fillna({"emotion": ""})
        return rule.capped(first, settings.max_count, settings.seed).assign(emotion=None), role_of
    if "mentions" not in store.manifest.tables:
        raise StoreError(f"{store.name} is a partial export, so it supports only the selection that it was made with.")

    inputs = store.table("mentions"), store.sentences, settings
    choice = rule.choose(*inputs)
    if not choice.roles:
        raise TooLittleDataError(explain.nearest_misses(choice.counts, *inputs))
    needed = choice.sample[choice.sample["word"].map(choice.roles).isin(roles)]
    key = ["word", "sentence", "start"]
    sample = needed.merge(stored.drop(columns="emotion").drop_duplicates(key), on=key, how="left")
    if len(lacking := sample[sample["row"].isna()]):
        examples = ", ".join(lacking["word"].unique()[:5])
        raise StoreError(f"{store.name} lacks {len(lacking):,} rows of this selection ({examples}).\n{refusal}")
    return sample, choice.roles


def _hash(seed: int, purpose: str, word: str) -> int:
    return xxhash.xxh3_64_intdigest(f"{seed}\0{purpose}\0{word}".encode())
