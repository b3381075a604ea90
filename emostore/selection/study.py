"""Turn a corpus, a lexicon and settings into a study: everything in a store but the vectors."""

import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from emostore.errors import InputError, TooLittleDataError, unknown
from emostore.inputs.records import Corpus, Lexicon
from emostore.progress import SILENT, Progress
from emostore.selection import explain, rule, sampling
from emostore.selection.matching import Finder, Matcher, is_word
from emostore.selection.settings import Settings
from emostore.selection.word_lists import stop_words
from emostore.store.tables import OCCURRENCE_COLUMNS

USE = ["word", "sentence", "start", "end"]
_RATED_WORDS = 100


@dataclass(frozen=True)
class Study:
    """The chosen words and their occurrences. `docs/store-format.md` gives the columns of each table.

    `settings` has the emotions filled in. `occurrences` is in the store's row order, and `mentions` is what the rule
    needs to run again. With `--by`, `counts` has the corpus's counts for each word and group, and `background` lists
    other sentences, which show each group's tone. `reading` holds the keywords with which the corpus was read.
    `scanned` is the number of rows in files that were scanned as a stream; `corpus` is then only the sample.
    """

    corpus: Corpus
    lexicon: Lexicon | None
    settings: Settings
    words: pd.DataFrame
    occurrences: pd.DataFrame
    mentions: pd.DataFrame
    counts: pd.DataFrame | None = None
    background: pd.DataFrame | None = None
    reading: dict[str, Any] = field(default_factory=dict)
    scanned: int = 0

    @property
    def is_from_0_1_0(self) -> bool:
        """Whether release 0.1.0 began this study. It recorded no weights, and read some files otherwise."""
        return "weight" not in self.occurrences or self.occurrences["weight"].hasnans

    @property
    def sentence_ids(self) -> np.ndarray:
        """The ascending ids of the sentences that need a vector."""
        return np.union1d(
            self.occurrences["sentence"], np.zeros(0, int) if self.background is None else self.background["sentence"]
        )

    @cached_property
    def targets(self) -> pd.DataFrame:
        """A row for each word and kept emotion: its `count` in the corpus, and how many of those are `sampled`."""
        roles = self.words.set_index("word")["role"]
        rows = self.occurrences.filter(["word", "emotion", "sampled", "weight", "stratum"])
        rows["text_id"] = rule.text_ids(self.corpus.sentences)[self.occurrences["sentence"]]
        rows["emotion"] = rows["emotion"].mask(rows["word"].isin(roles.index[roles == "other"]), "")
        rows["weight"] = rows.get("weight", np.nan)
        if self.corpus.spans is None:
            rows = sampling.distinct(rows.sort_values("sampled", ascending=False, kind="stable"))
        table = rows.groupby(["word", "emotion"], as_index=False)[["weight", "sampled"]].sum(skipna=False)
        table = table.rename(columns={"weight": "count"})
        table = table[(table["sampled"] > 0) | (table["word"].map(roles) == "other")]
        if len(mentions := self.mentions[self.mentions["word"].isin(roles.index)]):
            counts = rule.choose(mentions, self.corpus.sentences, self.settings).counts.drop(columns="sentences")
            table = table.merge(counts, how="left", on=["word", "emotion"], suffixes=("_stored", ""))
            table["count"] = table["count"].fillna(table.pop("count_stored"))
        if self.scanned and self.counts is not None:  # passages that differ may share the word's sentence
            table["count"] = table["word"].map(self.counts.groupby("word")["count"].sum())
        table = table.assign(emotion=table["emotion"].where(table["emotion"] != ""), role=table["word"].map(roles))
        for name in {"count", "left_out"} & set(table):
            table[name] = table[name].round().astype("Int64" if table[name].hasnans else "int64")
        columns = [
            name for name in ("word", "emotion", "count", "sampled", "share", "left_out", "role") if name in table
        ]
        return table.sort_values(["role", "word"], ascending=[False, True], kind="stable", ignore_index=True)[columns]


def select(
    corpus: Corpus, lexicon: Lexicon | None = None, settings: Settings | None = None, *, progress: Progress = SILENT
) -> Study:
    """Choose the target words of a corpus and sample their occurrences."""
    settings = settings or Settings()
    matcher = Matcher(settings.match, settings.language)
    settings = replace(settings, words=spelled(settings.words, matcher), emotions=_emotions(corpus, lexicon, settings))
    marked, rated = corpus.spans is not None, bool(corpus.ratings)
    if not (settings.emotions or settings.words or marked or rated):
        raise InputError("The corpus has no labels, so it cannot show which words matter. Name them with --words.")
    groups = sampling.sentence_groups(corpus.sentences, settings.by)

    progress.start("Finding words")
    if corpus.spans is not None:
        uses = first = _marked_uses(corpus, corpus.spans, matcher, settings)
    else:
        find, first = _first_uses(corpus, lexicon, matcher, settings)

    mentions, counts, roles, sample = first.iloc[:0], None, {}, first.iloc[:0]
    if settings.emotions:
        mentions = first[rule.mention_labels(first, corpus.sentences, settings.emotions).any(axis=1)]
        choice = rule.choose(mentions, corpus.sentences, settings)
        counts, roles, sample = choice.counts, choice.roles, choice.sample
    if settings.words or marked:
        roles = dict.fromkeys(first["word"].unique(), "other") | roles
    elif not settings.emotions:  # ratings single out no word, so take the commonest
        roles = dict.fromkeys(first["word"].value_counts().index[:_RATED_WORDS], "other")
    _report(roles, counts, mentions, corpus, settings, progress)

    if not marked:
        uses = first
        if settings.all_occurrences:
            uses = _found(corpus, lambda text: (use for use in find(text) if use[0] in roles), every=True)
            position = pd.MultiIndex.from_frame(uses[USE])
            sample = uses.iloc[position.get_indexer(pd.MultiIndex.from_frame(sample[USE]))]
    text_ids = rule.text_ids(corpus.sentences)
    # Unless other uses are wanted too, the rule's sample is all that is stored of a word that it scores.
    wanted = roles if marked or settings.all_occurrences or settings.by else [w for w in roles if roles[w] == "other"]
    uses = uses[uses["word"].isin(wanted) | uses.index.isin(sample.index)]
    uses = uses.assign(emotion=_gold(uses, counts, corpus, settings), text_id=text_ids[uses["sentence"]])
    if groups is not None:
        uses["stratum"] = groups[uses["sentence"]]
    if marked:
        others = rule.capped(uses[uses["word"].map(roles) == "other"], settings.max_count, settings.seed, ["word"])
        rows = uses.assign(sampled=uses.index.isin([*sample.index, *others.index]), weight=1.0)
    else:
        rows = sampling.draw(uses, roles, sample.index, counts, settings)

    study = Study(
        corpus,
        lexicon,
        settings,
        words=pd.DataFrame(sorted(roles.items()), columns=["word", "role"]),
        occurrences=occurrences_of(rows.drop(columns=["text_id", "label"], errors="ignore"), corpus),
        mentions=mentions[[name for name in ("word", "sentence", "start", "label") if name in mentions]].reset_index(
            drop=True
        ),
    )
    if groups is not None:
        background = sampling.background(groups, text_ids, uses["sentence"], settings)
        return replace(study, counts=sampling.group_counts(uses, groups), background=background)
    if rated and not settings.words:  # every sentence has a rating, so every one needs its vector
        return replace(study, background=pd.DataFrame({"sentence": np.arange(len(text_ids)), "group": ""}))
    return study


def spelled(words: Iterable[str], matcher: Matcher) -> tuple[str, ...]:
    """Return named words as a store records them: folded, but for the capital of a German noun."""
    names = matcher.names(words)
    for key in names:
        for noun in (token for token in key.split(" ") if token.istitle()):
            names[key] = names[key].replace(noun.lower(), noun)
    return tuple(names.values())


def occurrences_of(rows: pd.DataFrame, corpus: Corpus) -> pd.DataFrame:
    """Add each use's written `form`, and put rows and columns in a store's order."""
    if "form" not in rows:
        rows = rows.assign(form=_written(rows, corpus))
    columns = dict.fromkeys([*(name for name in OCCURRENCE_COLUMNS if name in rows), *rows])
    return rows.sort_values(["word", "emotion", "sentence", "start", "end"], ignore_index=True)[list(columns)]


def _emotions(corpus: Corpus, lexicon: Lexicon | None, settings: Settings) -> tuple[str, ...]:
    if settings.emotions:
        asked = tuple(emotion.lower() for emotion in settings.emotions)
        for emotion in asked:
            if emotion not in corpus.labels:
                raise unknown("emotion", emotion, corpus.labels)
        return asked
    labels = tuple(label for label in corpus.labels if label != "neutral")
    shared = tuple(label for label in labels if lexicon and label in lexicon.emotions)
    return shared if len(shared) > 1 else labels


def _first_uses(
    corpus: Corpus, lexicon: Lexicon | None, matcher: Matcher, settings: Settings
) -> tuple[Finder, pd.DataFrame]:
    """Return a finder that yields the candidates by name, and each candidate's first use in each text."""
    entries = settings.words or (lexicon.entries["word"].unique() if lexicon else None)
    if entries is None:
        stop = {matcher.lemma(word) for word in stop_words(settings.language)}
        names: dict[str, str] = {}
        find: Any = matcher.tokens
    else:
        # A lexicon's "kill" and "killing" are one word; two that the user names are two.
        names = matcher.names(entries)
        find = matcher.finder(names, lemma_first=not settings.words)
    first = _found(corpus, find, every=False)
    if entries is None:
        names = {key: key for key in first["word"].unique() if key not in stop and is_word(key) and not key.isdigit()}
        first = first[first["word"].isin(names)]
    if settings.match == "stem" and not settings.words:  # "crazi" is no name, so use the commonest spelling
        spellings = Counter(zip(first["word"], _written(first, corpus), strict=True))
        names = {key: matcher.fold(spelling) for (key, spelling), _ in reversed(spellings.most_common())}
    if any(key != name for key, name in names.items()):
        first = first.assign(word=first["word"].map(names).astype(str)).drop_duplicates(["word", "sentence"])
    return (lambda text: ((names[key], *span) for key, *span in find(text) if key in names)), first  # type: ignore[misc]


def _found(corpus: Corpus, find: Finder, every: bool) -> pd.DataFrame:
    """List each word's first use in each text, or `every` use. A use costs 32 bytes, however long its text."""
    codes: dict[str, int] = {}
    numbers = array("q")
    for sentence, text in enumerate(corpus.sentences["text"]):
        seen = set()
        for word, start, end in find(text):
            if every or word not in seen:
                seen.add(word)
                numbers.extend((codes.setdefault(word, len(codes)), sentence, start, end))
    uses = pd.DataFrame(np.frombuffer(numbers, np.int64).reshape(-1, 4), columns=USE)
    return uses.assign(word=pd.array(list(codes), dtype=str).take(uses["word"].to_numpy()))


def _marked_uses(corpus: Corpus, spans: pd.DataFrame, matcher: Matcher, settings: Settings) -> pd.DataFrame:
    """Name each span by the word of --words that it is, or else by the shortest written form of its lemma."""
    written = _written(spans, corpus)
    if settings.words:
        entry_of = matcher.lookup(settings.words)
        names = {form: entry.lower() for form in set(written) if (entry := entry_of(form))}
    else:
        folded = {form: " ".join(matcher.fold(form).split()) for form in set(written)}
        lemmas, shortest = {form: matcher.lemma(form) for form in folded}, dict[str, str]()
        for form in sorted(folded, key=lambda form: (folded[form] != lemmas[form], len(folded[form]), folded[form])):
            shortest.setdefault(lemmas[form], folded[form])
        names = {form: shortest[lemma] for form, lemma in lemmas.items()}
    fields = spans.drop(columns=["sentence", "start", "end", "emotion", "labels"], errors="ignore")
    taken = {*OCCURRENCE_COLUMNS, "label", "text", "split", "text_id", "role", "row"}
    fields = fields.rename(columns={name: f"kept_{name}" for name in fields if name in taken})
    labels = spans["labels"] if "labels" in spans else [(each,) * bool(each) for each in spans["emotion"]]
    uses = spans[USE[1:]].assign(word=[names.get(form) for form in written], label=spans["emotion"], span_labels=labels)
    return uses.join(fields).dropna(subset="word").astype({"word": str}).reset_index(drop=True)


def _report(
    roles: dict[str, str],
    counts: pd.DataFrame | None,
    mentions: pd.DataFrame,
    corpus: Corpus,
    settings: Settings,
    progress: Progress,
) -> None:
    """Refuse a study with no word, and say which named words are absent or cannot be scored."""
    if absent := [word for word in settings.word_names if word not in roles]:
        message = f"Not in the corpus: {', '.join(absent)}. Check --words, --match and --language."
        if not roles:
            raise TooLittleDataError(message)
        progress.note(message)
    if counts is None:
        if not roles:
            raise TooLittleDataError("No word of the lexicon is in the corpus. Check --lexicon and --language.")
        return
    if not roles:
        misses = explain.nearest_misses(counts, mentions, corpus.sentences, settings)
        raise TooLittleDataError(f"{misses} Words named in --words are stored whatever their labels.")
    if unscored := [word for word in settings.word_names if roles.get(word) == "other"]:
        listed = "; ".join(explain.counts_of(word, counts) for word in unscored)
        progress.note(
            f"Stored, but with too few labels to score at --min-count {settings.min_count} and --min-share "
            f"{settings.min_share}: {listed}."
        )


def _gold(uses: pd.DataFrame, counts: pd.DataFrame | None, corpus: Corpus, settings: Settings) -> np.ndarray | str:
    """Give each use its one label among the word's kept emotions or, failing that, among the studied ones."""
    if counts is None:
        return ""
    labelled = rule.mention_labels(uses, corpus.sentences, settings.emotions)
    kept, (codes, words) = counts.pivot(index="word", columns="emotion", values="count"), pd.factorize(uses["word"])
    own = labelled & (kept.reindex(index=words, columns=settings.emotions) > 0).to_numpy()[codes]
    flags = np.where(own.any(axis=1, keepdims=True), own, labelled)
    return np.where(flags.sum(axis=1) == 1, np.array(settings.emotions, dtype=object)[flags.argmax(axis=1)], "")


def _written(spans: pd.DataFrame, corpus: Corpus) -> pd.Series:
    """Return the spans' text, in NFC. Taking rows of the text column would copy a text for each of its spans."""
    texts, places = corpus.sentences["text"].array, spans[USE[1:]].to_numpy()
    forms: dict[str, int] = {}
    codes, last, text = np.empty(len(spans), np.int64), -1, ""
    for row in np.argsort(places[:, 0], kind="stable"):
        sentence, start, end = places[row].tolist()
        last, text = sentence, text if sentence == last else texts[sentence]
        codes[row] = forms.setdefault(text[start:end], len(forms))
    return pd.Series(
        pd.array([unicodedata.normalize("NFC", form) for form in forms], dtype=str).take(codes), spans.index
    )
