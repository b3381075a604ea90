"""Make a reader with no labels: a ridge from a model's vectors to what a teacher says about the store's own text."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from analysis.figures import new_figure
from analysis.linear import grouped_folds
from analysis.readers import MEASURES, NONE, LayerMap, Reader, load_reader, prompts, ready_reader, save_reader
from analysis.readers.calibration import calibrated
from analysis.readers.embedding import embed, load_encoder, load_teacher, source_of
from analysis.readers.files import check_destination, has_reader_name
from analysis.readers.reader import LayerMean, Vectors, content_words, is_same_model, layers_to_read, without_alias
from analysis.readers.training import regress, seed_words, side_by_side
from analysis.statistics import correlation_interval
from emostore.commands import command
from emostore.errors import InputError, TooLittleDataError
from emostore.progress import SILENT, Progress
from emostore.results import Finding, Result, table
from emostore.uses import Numbers, Source, Uses, uses_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from emostore.extraction.encoder import Encoder
    from emostore.extraction.teacher import Teacher

_FOLDS = 5
_MIN_SENTENCES = 20
_MAX_SENTENCES = 20_000
_CHARACTERS = 300  # of a text; the rest would cost more than it teaches
_USES_OF_A_WORD = 5
_BATCH_TEXTS = 256
_CONTEXT_WEIGHT = 2.0  # of the answer about a use, beside the answer about its word

Emotions = Sequence[str] | Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Teaching(Result):
    """How well does the new reader agree with its teacher?"""

    reader: Reader
    agreement: pd.DataFrame = table(
        "Pearson's r between the reader's and the teacher's scores, on held-out words and texts. Chance is 0.",
        brief="view measure n r low high",
    )

    def findings(self) -> list[Finding]:
        """Give the range of agreement on the emotions of words, and name the scores that were not learnt."""
        words = self.agreement[self.agreement["view"] == "word"]
        emotions = words[words["measure"].isin(self.reader.emotions)]
        text = (
            f"On held-out words, its emotions correlate with the teacher's at {emotions['r'].min():.2f} to "
            f"{emotions['r'].max():.2f}. That is agreement with a model, not accuracy against people's labels."
        )
        found = [Finding(text, bool((emotions["low"] > 0).all()))]
        if len(weak := words["measure"][~(words["r"] >= 0.5)]):
            found.append(Finding(f"Do not rely on its {', '.join(weak)}: r is below 0.5. More sentences may help."))
        return found

    def plot_agreement(self) -> "Figure":
        """Agreement with the teacher for each score, with its 95% interval."""
        figure = new_figure(7, 1 + 0.15 * len(self.agreement))
        panels = figure.subplots(1, 2, sharex=True, sharey=True)
        for axes, (view, rows) in zip(panels, self.agreement.groupby("view", sort=False), strict=True):
            names = rows["measure"].str.replace("$", r"\$")
            axes.hlines(names, rows["low"], rows["high"], color="grey")
            axes.plot(rows["r"], names, "o", color="black")
            axes.set(title=f"{view} view", xlabel="r with the teacher", xlim=(min(0, self.agreement["low"].min()), 1))
        panels[0].invert_yaxis()
        return figure


@command
def teach(
    store: Source,
    *,
    out: str | os.PathLike[str],
    emotions: Emotions = (),
    model: str | None = None,
    layers: Numbers = None,
    sentences: int = 1_000,
    teacher: str | Reader | None = None,
    teacher_path: str | None = None,
    model_path: str | None = None,
    device: str = "auto",
    seed: int = 0,
    progress: Progress = SILENT,
) -> Teaching:
    """Make a reader for another model, or for your own emotions.

    It needs no labels: a teacher answers for the words of the store's own text. Give the file to other commands
    with --reader.

    Example: emostore teach s.zarr --out mine.npz --emotions "pride: proud, honoured; shame: ashamed, guilty"

    Args:
        out: The .npz file to write.
        emotions: Your own emotions, each with a few common words for feeling it. Default: the teacher's six.
        layers: The layers to average. Default: five, from half to five sixths of the way up.
        sentences: How many of the store's sentences to learn from. The time grows with it.
        teacher: roberta-large (the default), the faster distilroberta-base, or the file of another reader.
        teacher_path: The folder of the teacher's model, if it is not to come from the hub.
    """
    uses, named = uses_of(store), _named(emotions)
    student = uses.model(model)
    chosen = layers_to_read(uses, student.name, layers)
    check_destination(out, [uses, teacher])
    guide = _guide(teacher, uses.settings.language)
    texts = _sample(uses, sentences, seed)
    lesson = _words_to_teach(texts, named, uses.settings.language)
    texts = list(dict.fromkeys([*texts, *lesson["text"]]))

    source = source_of(without_alias(student), model_path, progress)
    same = is_same_model(student, guide.model)
    guide_source = source if same else source_of(guide.model, teacher_path, progress)
    asker = load_teacher(guide_source, device) if named else None
    if asker:
        _check_words(asker, named, progress)
    guide_layers = (*guide.word.layers, *guide.sentence.layers)
    progress.start(f"Running {student.name}", len(texts))
    own = _vectors(load_encoder(source, chosen + guide_layers * same, device), texts, lesson, progress)
    progress.start(f"Running the teacher, {guide.model.name}", len(texts))
    guides = own if same else _vectors(load_encoder(guide_source, guide_layers, device), texts, lesson, progress)

    word_scores, sentence_scores = guide.word(guides[0]), guide.sentence(guides[1])
    words = _Targets(word_scores, lesson["word"].to_numpy(), np.arange(len(lesson)), word_scores[:, : -len(MEASURES)])
    everything = np.arange(len(texts))
    wholes = _Targets(sentence_scores, everything, everything, sentence_scores[:, : -len(MEASURES)])
    names = (guide.emotions, guide.rivals)
    if asker:
        names = (tuple(named), tuple(name for name in prompts.EKMAN if name not in named))
        rows = _to_ask(lesson, word_scores[:, -len(MEASURES)], sentences, seed)
        of_word, of_use = _ask(asker, lesson.iloc[rows], named, progress)
        words = words.asked(rows, of_word + _CONTEXT_WEIGHT * of_use)
        wholes = wholes.asked(pd.Index(texts).get_indexer(lesson["text"].iloc[rows]), of_use)

    progress.start("Fitting the reader")
    word, word_rows = _learn(own[0], chosen, words, names[0], seed)
    sentence, sentence_rows = _learn(own[1], chosen, wholes, names[0], seed)
    sentence.weights[..., -1], sentence.bias[-1] = 0, -10  # a whole sentence is never negated
    credit = f"Taught by {guide.model.name} on the text of {uses.origins['corpus'].name}. {guide.credit}".strip()
    reader = Reader(without_alias(student), names[0], word, sentence, names[1], credit)
    save_reader(reader, out)
    progress.status(f"Saved {os.path.basename(out)}.")
    agreement = [{"view": "word"} | row for row in word_rows]
    agreement += [{"view": "sentence"} | row for row in sentence_rows[:-1]]
    return Teaching(reader, pd.DataFrame(agreement))


@dataclass(frozen=True)
class _Targets:
    """The teacher reader's `scores` for some rows, which `groups` divide into folds, and the emotions' `logits` for
    the rows at `rows`."""

    scores: np.ndarray
    groups: np.ndarray
    rows: np.ndarray
    logits: np.ndarray

    def asked(self, rows: np.ndarray, logits: np.ndarray) -> "_Targets":
        """Take other logits for the emotions. No labels can calibrate them, so they get the spread of the reader's."""
        own = self.logits[rows] - self.logits[rows].mean(axis=1, keepdims=True)
        return replace(self, rows=rows, logits=logits * own.std() / logits.std())


def _named(emotions: Emotions) -> dict[str, list[str]]:
    """Parse `pride: proud, honoured; shame: ashamed`, however its commas were split. A bare name is its own word."""
    if isinstance(emotions, Mapping):
        emotions = [
            f"{name}: {words if isinstance(words, str) else ' '.join(words)};" for name, words in emotions.items()
        ]
    named: dict[str, list[str]] = {}
    for group in (emotions if isinstance(emotions, str) else ",".join(emotions)).split(";"):
        words = None
        for item in filter(str.strip, group.split(",")):
            name, colon, rest = (part.strip() for part in item.partition(":"))
            if words is not None and not colon:
                words += name.split()
                continue
            if not name or ":" in rest or name.lower() in (*named, *MEASURES):
                raise InputError(
                    f"Cannot take {item.strip()!r} as a new emotion. Write --emotions as "
                    f"'pride: proud, honoured; shame: ashamed', with names other than {', '.join(MEASURES)}."
                )
            named[name.lower()] = rest.split()
            words = named[name.lower()] if colon else None
    return named


def _guide(teacher: str | Reader | None, language: str) -> Reader:
    if isinstance(teacher, Reader) or has_reader_name(teacher):
        return teacher if isinstance(teacher, Reader) else load_reader(teacher)  # type: ignore[arg-type]
    if language != "en":
        raise InputError(
            f"The ready teachers know English alone, and this store was made with --language {language}. Teach a "
            "multilingual model on an English store; that reader then fits any store of the model."
        )
    return ready_reader(teacher)


def _sample(uses: Uses, count: int, seed: int) -> list[str]:
    """Draw distinct texts: first those of the selected uses, then the corpus's others in the same splits."""
    if not _MIN_SENTENCES <= count <= _MAX_SENTENCES:
        raise InputError(f"--sentences must be from {_MIN_SENTENCES} to {_MAX_SENTENCES:,}.")
    texts, rng = uses.require_text("Teaching"), np.random.default_rng(seed % 2**64)
    own = uses.occurrences["sentence"].unique()
    others = np.setdiff1d(np.flatnonzero(uses.sentences["split"].isin(uses.table["split"].unique())), own)
    chosen: dict[str, None] = {}
    for sentence in np.concatenate([rng.permutation(own), rng.permutation(others)]):
        text = texts.iloc[sentence]
        text = text if len(text) <= _CHARACTERS else re.sub(r"\s\S*$", "", text[:_CHARACTERS])
        if len(chosen) == count:
            break
        if content_words(text, uses.settings.language):
            chosen[text] = None
    if len(chosen) < _MIN_SENTENCES:
        raise TooLittleDataError(f"Teaching takes {_MIN_SENTENCES} different sentences, and {uses.name} has fewer.")
    return list(chosen)


def _words_to_teach(texts: list[str], named: dict[str, list[str]], language: str) -> pd.DataFrame:
    """List a few uses of each word. A corpus may hold few emotional words, so the seed words join it by themselves."""
    own = [word for name, words in named.items() for word in (name, *words)]
    frames = [frame.format(word) for word in own for frame in ("{}", "I feel {}.", "She was so {} that day.")]
    texts = [*frames, *texts, *seed_words().index]
    spans = [(text, start, end) for text in dict.fromkeys(texts) for start, end in content_words(text, language)]
    lesson = pd.DataFrame(spans, columns=["text", "start", "end"])
    lesson["word"] = [text[start:end].lower() for text, start, end in spans]
    lesson["named"] = lesson["word"].isin([word.lower() for word in own])
    return lesson.groupby("word").head(_USES_OF_A_WORD).reset_index(drop=True)


def _vectors(encoder: "Encoder", texts: list[str], lesson: pd.DataFrame, progress: Progress) -> tuple[Vectors, Vectors]:
    """Return the vectors of the lesson's words, and of the texts."""
    where = pd.Index(texts).get_indexer(lesson["text"])
    words, wholes = (
        {n: np.empty((size, encoder.source.dim), np.float32) for n in encoder.layers}
        for size in (len(lesson), len(texts))
    )
    for first in range(0, len(texts), _BATCH_TEXTS):
        batch, rows = (
            texts[first : first + _BATCH_TEXTS],
            np.flatnonzero(where // _BATCH_TEXTS == first // _BATCH_TEXTS),
        )
        spans = list(zip(where[rows] - first, lesson["start"].iloc[rows], lesson["end"].iloc[rows], strict=True))
        of_words, of_texts = embed(encoder, batch, spans)
        for layer in encoder.layers:
            words[layer][rows], wholes[layer][first : first + len(batch)] = of_words(layer), of_texts(layer)
        progress.advance(len(batch))
    return words.__getitem__, wholes.__getitem__


def _answers(named: dict[str, list[str]], usual: Mapping[str, str]) -> dict[str, str]:
    """Return the words that stand for each named emotion, and then for each rival."""
    own = {name: " ".join([name, *words]) if words else usual.get(name, name) for name, words in named.items()}
    return own | {name: words for name, words in usual.items() if name not in named}


def _check_words(asker: "Teacher", named: dict[str, list[str]], progress: Progress) -> None:
    for name, words in _answers(named, prompts.NOUNS).items():
        unusable = [word for word in words.split() if asker.word_vector(word) is None]
        if len(unusable) == len(words.split()):
            raise InputError(
                f"The teacher can only answer with words that are one token, and {name!r} has none: "
                f"{', '.join(unusable)}. Add commoner words to --emotions."
            )
        if unusable := [word for word in unusable if word in named.get(name, ())]:
            progress.note(f"Left out of {name}, as the teacher cannot say them in one token: {', '.join(unusable)}.")


def _to_ask(lesson: pd.DataFrame, none: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Choose the uses to ask about, which is slow: those of the user's words, then mostly the more emotional ones."""
    luck = np.random.default_rng(seed % 2**64).gumbel(size=len(lesson))
    return np.sort(np.lexsort([-np.log(expit(-none) + 0.02) - luck, ~lesson["named"]])[: count + lesson["named"].sum()])


def _ask(
    asker: "Teacher", asked: pd.DataFrame, named: dict[str, list[str]], progress: Progress
) -> tuple[np.ndarray, np.ndarray]:
    """Return each use's logits from the question about its word, and from the question about the use."""
    codes, words = pd.factorize(asked["word"])
    progress.start("Asking the teacher", len(words) + len(asked))
    of_word = asker.blank_vectors([prompts.about_word(word) for word in words], progress)[codes]
    of_use = asker.blank_vectors(
        [prompts.about_use(*use) for use in asked[["text", "start", "end"]].to_numpy()], progress
    )
    return (
        prompts.mean_logits(of_word, _answers(named, prompts.NOUNS), asker.word_vector),
        prompts.mean_logits(of_use, _answers(named, prompts.ADJECTIVES), asker.word_vector),
    )


def _learn(
    vectors: Vectors, layers: tuple[int, ...], targets: _Targets, emotions: tuple[str, ...], seed: int
) -> tuple[LayerMap, list[dict[str, object]]]:
    """Fit one view's map. Return it, and how well each of its scores agrees with the teacher's on held-out groups."""
    mean = LayerMean.measure(layers, vectors)
    pooled, folds, rows = mean(vectors), grouped_folds(targets.groups, _FOLDS, seed), targets.rows
    logits = targets.logits - targets.logits.mean(axis=1, keepdims=True)
    (of_emotions,), (estimates,) = regress(pooled[rows], [logits], folds[rows])
    measures = np.split(targets.scores[:, -len(MEASURES) :], len(MEASURES), axis=1)
    maps, others = regress(pooled, measures, folds)
    # A ridge shrinks its estimates, which would leave rare answers such as `negated` short of their threshold.
    for index in (MEASURES.index(NONE), MEASURES.index("negated")):
        maps[index] = calibrated(maps[index], others[index], expit(measures[index]))
    of_emotions = calibrated(of_emotions, estimates, softmax(logits, axis=1))

    pairs = [(name, estimates[:, n], logits[:, n], targets.groups[rows]) for n, name in enumerate(emotions)]
    pairs += [(name, others[n][:, 0], measures[n][:, 0], targets.groups) for n, name in enumerate(MEASURES)]
    agreement = [
        {"measure": name, "n": len(set(units))} | correlation_interval(own, true, units=units, seed=seed).columns("r")
        for name, own, true, units in pairs
    ]
    return mean.followed_by(side_by_side([of_emotions, *maps])), agreement
