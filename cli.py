"""The `emostore` command. Each function parses, calls and renders; imports wait, so that `--help` is instant."""

import os
import shlex
import sys
from collections.abc import Sequence
from typing import Literal, Unpack

import emostore
from analysis.clustering.scope import Method, Scope, SpaceName, View
from emostore import terminal
from emostore.errors import InputError
from emostore.terminal import File, Format, TableFile
from emostore.terminal.dispatch import dispatch
from emostore.terminal.study_flags import StudyFlags, study_from


def fetch(name: str) -> None:
    """Download a public corpus, lexicon or set of word vectors from its owners.

    It goes into a cache, and its name then works in place of a path.

    Example: emostore fetch goemotions

    Args:
        name: goemotions, semeval2018, nrc-intensity, nrc-emolex, glove or numberbatch.
    """
    from emostore.inputs.fetch import fetch

    with terminal.progress() as progress:
        path = fetch(name, progress=progress)
    terminal.say(str(path))


def targets(
    corpus: str, *, format: Format = "table", out: TableFile | None = None, **flags: Unpack[StudyFlags]
) -> None:
    """Show the words that would be extracted, their counts and the store's size.

    Example: emostore targets goemotions --lexicon nrc-intensity --min-count 40

    Args:
        words: The words, phrases or emoji to study, in place of the lexicon's. Needed for a corpus without labels.
        seed: Decides which sentences are sampled. Default: 0.
    """
    from emostore.store.summary import forecast

    with terminal.progress() as progress:
        study = study_from(corpus, flags, progress)
    terminal.show(study.targets, format, out)
    terminal.note(forecast(study))


def extract(
    corpus: str,
    store: str,
    *,
    models: list[str],
    device: str = "auto",
    precision: Literal["auto", "float32", "bfloat16"] = "auto",
    storage: Literal["float16", "float32"] = "float16",
    all_sentences: bool = False,
    part: str = "1/1",
    scheduler: str | None = None,
    **flags: Unpack[StudyFlags],
) -> None:
    """Store every layer's vectors of the target words and their sentences.

    The same command again resumes, repairs, or does nothing. With other --models it adds them.

    Example: emostore extract goemotions go.zarr --lexicon nrc-intensity --models FacebookAI/roberta-large

    Args:
        store: The store to make or add to: a folder, or a name that ends in .h5 or .zip.
        models: Hugging Face names, folders, alias=path pairs, or the preset paper.
        storage: The type of the stored numbers. A model with values too large for float16 gets float32 anyway.
        part: Do share I of N, counted from 1, as one task of a job array. The last to end publishes the model.
        words: The words, phrases or emoji to study, in place of the lexicon's. Needed for a corpus without labels.
        seed: Decides which sentences are sampled. Default: 0.
    """
    from emostore.store.summary import headline

    with terminal.progress() as progress:
        study = study_from(corpus, flags, progress)
        progress.start("Loading torch")
        from emostore.extraction.extract import extract

        made = extract(
            study,
            store,
            models,
            device=device,
            precision=precision,
            storage=storage,
            all_sentences=all_sentences,
            part=part,
            scheduler=scheduler,
            progress=progress,
        )
    terminal.note(headline(made))


def info(store: str, *, format: Format = "table", out: TableFile | None = None) -> None:
    """Describe a store: its corpus, lexicon, settings, terms of use and models.

    Example: emostore info go.zarr
    """
    from emostore.store import summary

    opened = emostore.open(store)
    (terminal.say if format == "table" else terminal.note)(summary.description(opened))
    terminal.show(summary.model_table(opened), format, out)


def verify(store: str) -> None:
    """Check every part of a store against its checksums.

    Example: emostore verify go.zarr
    """
    from emostore.store.verify import verify

    opened = emostore.open(store)
    with terminal.progress() as progress:
        verify(opened, progress=progress)
    terminal.say(f"{opened.name} is sound: all {len(opened.manifest.arrays)} arrays match their checksums.")


def cluster(
    store: str,
    *,
    table: Literal["layers", "best", "words", "pairs", "compare", "assignments"] = "layers",
    k: int | None = None,
    words: list[str] | None = None,
    format: Format = "table",
    out: TableFile | None = None,
    **method: Unpack[Method],
) -> None:
    """Cluster each word's vectors, layer by layer, and score the clusters against its emotions.

    A match rate means something only above majority and chance. spelling is how far clusters follow the word's form.

    Example: emostore cluster go.zarr --view sentence --space supervised --table best

    Args:
        table: Each layer on dev words and the best on test words; or, at the best layer, its lead over the controls,
            each word, each pair of emotions, each pair of models, or each occurrence's cluster.
        k: Make this many groups of each word without using labels, at --layers or two thirds of the way up.
    """
    from analysis.cluster import cluster, group

    if k is not None and table in ("best", "pairs", "compare"):
        raise InputError(f"--table {table} scores against labels, which --k does not use. Drop one or the other.")
    opened = emostore.open(store)
    with terminal.progress() as progress:
        if k is None:
            result = getattr(cluster(opened, words=words, progress=progress, **method), table)
        else:
            groups = group(opened, k, words=words, progress=progress, **method)
            result = groups.assignments if table == "assignments" else groups.words
    terminal.show(result, format, out)


def bias(
    store: str,
    *,
    table: Literal["summary", "emotions", "words", "compare"] = "summary",
    words: list[str] | None = None,
    format: Format = "table",
    out: TableFile | None = None,
    **method: Unpack[Method],
) -> None:
    """Measure towards which of a word's emotions its clusters err.

    Lower is better. shuffled is what the same clusters give when the labels are shuffled.

    Example: emostore bias go.zarr --table emotions

    Args:
        table: The mean of each word's largest bias, the mean for each emotion, each word, or each pair of models.
    """
    from analysis.bias import bias

    with terminal.progress() as progress:
        result = bias(emostore.open(store), words=words, progress=progress, **method)
    terminal.show(getattr(result, table), format, out)


def abic(
    store: str,
    *,
    table: Literal["summary", "words", "confusion", "compare"] = "summary",
    words: list[str] | None = None,
    format: Format = "table",
    out: TableFile | None = None,
    **method: Unpack[Method],
) -> None:
    """Estimate how many emotions each word has, with the adjusted BIC.

    Words with more emotions have larger samples, so read each abic row against the control below it.

    Example: emostore abic go.zarr --table confusion

    Args:
        table: The scores and their controls, each word's estimate, true against estimated counts, or pairs of models.
    """
    from analysis.abic import abic

    with terminal.progress() as progress:
        result = abic(emostore.open(store), words=words, progress=progress, **method)
    terminal.show(getattr(result, table), format, out)


def lexicon(
    store: str,
    *,
    out: TableFile | None = None,
    rating: Literal["share", "members"] = "share",
    split: Literal["train", "dev", "test"] | None = None,
    words: list[str] | None = None,
    format: Format = "table",
    **method: Unpack[Method],
) -> None:
    """Rate the target words by their clusters, and write the modified lexicon.

    Example: emostore lexicon go.zarr --models roberta-large --out modified.txt

    Args:
        out: The file for the whole modified lexicon, in NRC's layout. The original's terms of use still apply.
        rating: The mean posterior of an emotion's cluster: over all the word's occurrences, or the cluster's members.
        split: Read only these sentences' labels. Use train if you will evaluate the lexicon on this corpus.
        models: The models whose ratings to average. Default: all.
    """
    from analysis.lexicon import lexicon
    from emostore.inputs.lexicon import lexicon_separator, write_lexicon

    if out:
        lexicon_separator(out)
    with terminal.progress() as progress:
        result = lexicon(emostore.open(store), rating=rating, split=split, words=words, progress=progress, **method)
    if out:
        write_lexicon(result.entries, out)
    terminal.show(result.changes, format)


def export(
    store: str,
    dest: str,
    *,
    models: list[str] | None = None,
    layers: list[int] | None = None,
    words: list[str] | None = None,
    no_text: bool = False,
) -> None:
    """Copy a store, or part of it, to a folder, a .h5 or .zip file, or a bucket.

    The copy is verified, and appears whole or not at all.

    Example: emostore export go.zarr go.h5 --layers 16-20 --no-text

    Args:
        dest: A new folder, a name that ends in .h5 or .zip, or a URL such as s3://bucket/go.zarr.
        models: Keep only these models.
        layers: Keep only these layers, as 12,16 or 8-20.
        words: Keep only these words and their sentences.
        no_text: Leave out the sentences and the lexicon's entries, which their owners may not let you pass on.
    """
    from emostore.sharing.export import export
    from emostore.store.summary import headline

    opened = emostore.open(store)
    with terminal.progress() as progress:
        made = export(opened, dest, models=models, layers=layers, words=words, text=not no_text, progress=progress)
    terminal.note(headline(made))


def merge(dest: str, *stores: str) -> None:
    """Join stores that hold different models of the same occurrences.

    Example: emostore merge both.zarr roberta.zarr bert.h5

    Args:
        dest: The new store: a folder, a name that ends in .h5 or .zip, or a URL.
        stores: The stores to join. They are left as they are.
    """
    from emostore.sharing.merge import merge
    from emostore.store.summary import headline

    with terminal.progress() as progress:
        made = merge(dest, [emostore.open(each) for each in stores], progress=progress)
    terminal.note(headline(made))


def refit(
    vectors: str,
    out: str,
    *,
    lexicon: str,
    method: Literal["paper", "ours"] = "paper",
    hold_out: bool = False,
    opposites: str | None = None,
    conflicts: Literal["repel", "attract", "drop", "both", "strongest"] | None = None,
    epochs: int | None = None,
    step: float | None = None,
    radius: float | None = None,
    attract: float | None = None,
    repel: float | None = None,
    preserve: float | None = None,
    attract_margin: float | None = None,
    repel_margin: float | None = None,
    intensity: float | None = None,
    focus: float | None = None,
    contrast: float | None = None,
    spread: float | None = None,
    layout: Literal["auto", "text", "binary", "glove"] = "auto",
    language: str = "en",
    encoding: str = "utf-8",
    table_encoding: str = "utf-8",
    format: Format = "table",
) -> None:
    """Fit a lexicon's emotions into static word vectors, and show the loss in each epoch.

    Example: emostore refit glove/glove.6B.100d.txt fitted.txt --lexicon nrc-intensity --method ours

    Args:
        vectors: A word2vec, GloVe, fastText or Numberbatch file, perhaps compressed; a fetched name; or ZIP/MEMBER.
        out: The file to write. An ending of .bin makes it binary; .gz, .bz2 or .xz compresses it.
        lexicon: A table of words and emotions, with or without scores, or a fetched name such as nrc-emolex.
        method: The settings to start from: paper, or ours, which is made for an intensity lexicon.
        hold_out: Keep the words that `similarity` tests out of the constraints, to see what generalises.
        opposites: A table of opposite emotions, two columns. By default, Plutchik's four pairs.
        conflicts: For a word with two opposite emotions: repel from both (paper), attract to both, drop, do both, or
            follow the strongest.
        epochs: Steps of descent (paper: 20).
        step: The size of a step (paper: 0.1).
        radius: Words within this cosine distance try to keep their distance (paper: 0.2).
        attract: The weight of the pull toward a word's emotions (paper: 1).
        repel: The weight of the push from their opposites (paper: 1).
        preserve: The weight of keeping neighbours' distances (paper: 1).
        attract_margin: The pull stops at this cosine distance (paper: 0).
        repel_margin: The push stops at this cosine distance (paper: 1).
        intensity: Weigh a pair by its score to this power (paper: 0, which ignores scores).
        focus: Also weigh it by its score over the word's highest score, to this power (paper: 0).
        contrast: The weight of a push from every emotion that a word does not have (paper: 0).
        spread: Words outside the lexicon follow the fitted words within this cosine distance (paper: 0, off).
        layout: word2vec's text or binary, or glove (text with no header). By default, told from the name of OUT.
        language: The language to look words up in, for keys such as /c/en/word.
        encoding: The encoding of the vector file. The output is always UTF-8.
        table_encoding: The encoding of the lexicon and the table of opposites.
        format: table, csv or json.
    """
    import analysis.refit
    from analysis import shaver
    from emostore.inputs.lexicon import read_lexicon
    from emostore.inputs.similarity import read_opposites, table_encoding_flag
    from emostore.vectors import check_destination, read_vectors, write_vectors

    settings = analysis.refit.choose_settings(
        method,
        conflicts=conflicts,
        epochs=epochs,
        step=step,
        radius=radius,
        attract=attract,
        repel=repel,
        preserve=preserve,
        attract_margin=attract_margin,
        repel_margin=repel_margin,
        intensity=intensity,
        focus=focus,
        contrast=contrast,
        spread=spread,
    )
    check_destination(out, *filter(None, (vectors, lexicon, opposites)))
    with table_encoding_flag():
        ratings = read_lexicon(lexicon, encoding=table_encoding)
        pairs = read_opposites(opposites, encoding=table_encoding) if opposites else None
    with terminal.progress() as progress:
        result = analysis.refit.refit(
            read_vectors(vectors, encoding=encoding, language=language, progress=progress),
            ratings,
            settings,
            opposites=pairs,
            hold_out=shaver.WORDS if hold_out else (),
            progress=progress,
        )
        write_vectors(result.vectors, out, layout=layout, progress=progress)
    terminal.show(result.losses, format, None)
    terminal.note(f"Wrote {out}.")


def similarity(
    *vectors: str,
    pairs: list[str] | None = None,
    figure: File | None = None,
    language: str = "en",
    encoding: str = "utf-8",
    table_encoding: str = "utf-8",
    format: Format = "table",
    out: TableFile | None = None,
) -> None:
    """Compare vector files on Shaver's emotion categories, and on word pairs that people rated.

    Example: emostore similarity glove/glove.6B.100d.txt fitted.txt --pairs SimLex-999.txt --figure change.png

    Args:
        vectors: One or more vector files, fetched names or ZIP/MEMBER paths; each becomes a row.
        pairs: Tables of two words and a rating, such as SimLex-999 or WordSim-353, separated by commas.
        figure: Draw the files side by side in this .png, .pdf or .svg file.
        language: The language to look words up in, for keys such as /c/en/word.
        encoding: The encoding of the vector files.
        table_encoding: The encoding of the tables of pairs.
        format: table, csv or json.
        out: Save the table to this file.
    """
    import analysis.similarity
    from analysis.figures import figure_format, save_figure
    from emostore.inputs.similarity import read_word_pairs, table_encoding_flag
    from emostore.vectors import read_vectors, short_names

    if figure:
        figure_format(figure)
    with table_encoding_flag():
        rated = {
            name: read_word_pairs(path, encoding=table_encoding) for name, path in short_names(pairs or []).items()
        }
    with terminal.progress() as progress:
        spaces = {
            name: analysis.similarity.tested_part(
                read_vectors(source, encoding=encoding, language=language, progress=progress), rated
            )
            for name, source in short_names(vectors).items()
        }
        table = analysis.similarity.similarity(spaces, rated, progress=progress)
    terminal.show(table, format, out)
    if figure:
        save_figure(analysis.similarity.similarity_figure(spaces), figure)


def classify(
    store: str,
    *,
    task: Literal["single", "multi"] = "single",
    sentences: Literal["all", "sampled"] = "all",
    table: Literal["summary", "compare", "labels", "splits", "predictions"] = "summary",
    splits: int = 5,
    rating: Literal["share", "members"] = "share",
    standardise: bool = True,
    score_on: Literal["test", "dev"] = "test",
    format: Format = "table",
    out: TableFile | None = None,
    **scope: Unpack[Scope],
) -> None:
    """Classify sentences from lexicon features and stored vectors. No model runs.

    Read macro_f1 against majority and chance, and a modified lexicon against original and label_share.

    Example: emostore classify go.zarr --table compare

    Args:
        task: One emotion for each sentence with a target word; or all labels of the whole corpus, on its own splits,
            which needs a store made with --all-sentences.
        sentences: All sentences with a target word, or only those sampled for clustering, which flatters a modified
            lexicon.
        table: Each classifier's score, paired differences, each label, each split, or each test sentence's answer.
        splits: How many stratified 80/20 splits to average over. The first is the one that finetune uses.
        rating: The mean posterior of an emotion's cluster: over all the word's occurrences, or the cluster's members.
        standardise: Standardise the lexicon features for the logistic regression. Default: true.
        score_on: With dev, the test sentences are not used at all. Compare settings that way.
        layers: The layers to choose from, as 12,16 or 8-20. Default: all for a lexicon, six for the vectors.
    """
    from analysis.classify import classify

    opened = emostore.open(store)
    with terminal.progress() as progress:
        result = classify(
            opened,
            task=task,
            sentences=sentences,
            splits=splits,
            rating=rating,
            standardise=standardise,
            score_on=score_on,
            progress=progress,
            **scope,
        )
    terminal.show(getattr(result, table), format, out)


def finetune(
    store: str,
    *,
    out: str = "finetuned",
    model: str | None = None,
    features: list[Literal["none", "original", "modified"]] | None = None,
    task: Literal["single", "multi"] = "single",
    sentences: Literal["all", "sampled"] = "all",
    table: Literal["summary", "compare", "labels", "splits", "predictions"] = "summary",
    epochs: float = 4,
    batch_size: int = 16,
    learning_rate: float = 5e-5,
    rating: Literal["share", "members"] = "share",
    score_on: Literal["test", "dev"] = "test",
    device: str = "auto",
    precision: Literal["auto", "float32", "bfloat16"] = "auto",
    model_path: str | None = None,
    format: Format = "table",
    **scope: Unpack[Scope],
) -> None:
    """Fine-tune a model to classify sentences, with and without lexicon features.

    The same command again resumes, or only prints the scores. `emostore predict` labels new sentences with the result.

    Example: emostore finetune go.zarr --model FacebookAI/roberta-base --features none,modified --out go-roberta

    Args:
        out: The folder for the classifiers, each in a subfolder named after its features.
        model: The model to fine-tune: one of the store's, a Hugging Face name or a folder. Default: the store's.
        features: Train one classifier for each of none, original and modified (lexicon). Default: all three.
        task: One emotion for each sentence with a target word; or all labels of the whole corpus, on its own splits.
        sentences: All sentences with a target word, or only those sampled for clustering, which flatters a modified
            lexicon.
        table: Each classifier's score, the paired differences between them, each label, the split's sizes, or each
            test sentence.
        epochs: Passes over the training sentences; 0.5 is half a pass.
        batch_size: Sentences in each step.
        learning_rate: Adam's highest rate, reached after a tenth of the steps.
        rating: The mean posterior of an emotion's cluster: over all the word's occurrences, or the cluster's members.
        score_on: With dev, the test sentences are not used at all. Compare settings that way.
        models: The store's model whose clusters make the modified lexicon. Default: --model, or the only one.
        seed: Decides the split, the batches and the dropout. Default: 0.
        jobs: How many cores to use. Default: all.
    """
    opened = emostore.open(store)
    with terminal.progress() as progress:
        progress.start("Loading torch")
        from analysis.finetune import finetune

        result = finetune(
            opened,
            out,
            model=model,
            features=features,
            task=task,
            sentences=sentences,
            epochs=epochs,
            batch_size=batch_size,
            learning_rate=learning_rate,
            rating=rating,
            score_on=score_on,
            device=device,
            precision=precision,
            model_path=model_path,
            progress=progress,
            **scope,
        )
    terminal.show(getattr(result, table), format)
    saved = os.path.expanduser(os.path.join(out, result.summary["features"].iloc[-1]))
    terminal.note(f'To label a new sentence: emostore predict {shlex.quote(saved)} "TEXT"')


def predict(
    classifier: str,
    text: str | None = None,
    *,
    input: str | None = None,
    text_column: str | None = None,
    encoding: str = "utf-8",
    device: str = "auto",
    precision: Literal["auto", "float32", "bfloat16"] = "auto",
    format: Format = "table",
    out: TableFile | None = None,
) -> None:
    """Label new sentences with a classifier that finetune saved.

    Example: emostore predict go-roberta/modified "Damn, what a goal!"

    Args:
        classifier: A folder that finetune wrote.
        text: The text to label, in quotes.
        input: A file to label: one text a line, or a CSV, TSV, JSON Lines, Parquet or xlsx table.
    """
    from analysis.annotate.texts import read_input

    if bool(text and text.strip()) == bool(input):
        raise InputError("Give either a text in quotes or --input FILE.")
    texts = list(read_input(input, text_column=text_column, encoding=encoding)) if input else str(text)
    with terminal.progress() as progress:
        progress.start("Loading torch")
        from analysis.finetune import load

        result = load(classifier, device=device, precision=precision).predict(texts, progress=progress)
    terminal.show(result, format, out)


def neighbours(
    store: str,
    word: str,
    *,
    sentence: int | None = None,
    count: int = 5,
    k: int | None = None,
    model: str | None = None,
    layer: int | None = None,
    view: View = "word",
    space: SpaceName = "raw",
    seed: int = 0,
    format: Format = "table",
    out: TableFile | None = None,
) -> None:
    """Show the most typical sentences of each of a word's clusters, or the uses nearest to a chosen one.

    Example: emostore neighbours go.zarr damn --view sentence --count 3

    Args:
        word: One of the store's words.
        sentence: Show the uses nearest to the one in the sentence with this id, in place of clusters.
        count: How many sentences to show, for each cluster or near the chosen one.
        k: Make this many groups without using labels. Default: one for each of the word's emotions, or 2.
        layer: Default: the layer that `cluster` chooses; with --k, --sentence or no labels, two thirds of the way up.
    """
    from analysis.figures import emotion_colours
    from analysis.neighbours import neighbours
    from emostore.terminal.sentences import show_uses

    opened = emostore.open(store)
    with terminal.progress() as progress:
        result = neighbours(
            opened,
            word,
            sentence=sentence,
            count=count,
            k=k,
            model=model,
            layer=layer,
            view=view,
            space=space,
            seed=seed,
            progress=progress,
        )
    show_uses(result, emotion_colours(opened.emotions), format, out)


def annotate(
    store: str,
    text: str | None = None,
    *,
    input: str | None = None,
    text_column: str | None = None,
    encoding: str = "utf-8",
    words: list[str] | None = None,
    save: File | None = None,
    evaluate: bool = False,
    split: Literal["dev", "test"] | None = None,
    table: Literal["summary", "calibration"] | None = None,
    model: str | None = None,
    layers: list[int] | None = None,
    model_path: str | None = None,
    device: str = "auto",
    seed: int = 0,
    format: Format = "table",
    out: TableFile | None = None,
) -> None:
    """Give each emotional word in new text its emotion, with calibrated probabilities.

    Example: emostore annotate go.zarr "Damn, what a goal! Now wash your damn hands."

    Args:
        store: A labelled store, or an annotator that --save wrote.
        text: The text to annotate, in quotes.
        input: A file to annotate: one text a line, or a CSV, TSV, JSON Lines, Parquet or xlsx table.
        words: The words, phrases or emoji to annotate, known or not. Default: the lexicon's and the store's.
        save: Save the fitted annotator in this .npz file, which then works in place of the store.
        evaluate: Score the annotator and its controls on held-out sentences and words. No model runs.
        split: With --evaluate, the sentences to score. Default: test, or a random fifth if there is no such split.
        table: With --evaluate, each method's scores, or accuracy in each band of confidence. Default: summary.
        layers: The layers to average. Default: five, from half to five sixths of the way up.
        seed: Decides the folds, and the sample of a large store.
    """
    from analysis import annotate
    from analysis.annotate import request
    from analysis.figures import emotion_colours
    from emostore.terminal.sentences import show_annotated

    if evaluate:
        request.refuse_unused("with --evaluate", text=text, input=input, words=words, save=save)
        opened = request.requested_store(store)
        with terminal.progress() as progress:
            result = annotate.evaluate(
                opened, model=model, layers=layers, split=split or "test", seed=seed, progress=progress
            )
        terminal.show(getattr(result, table or "summary"), format, out)
        return
    request.refuse_unused("without --evaluate", split=split, table=table)
    texts = request.requested_texts(text, input, text_column, encoding, out, save)
    with terminal.progress() as progress:
        annotator = request.requested_annotator(store, save, model, layers, seed, progress)
        if texts is None:
            return
        batches = annotate.annotate_batches(
            annotator, texts, words=words, model_path=model_path, device=device, progress=progress
        )
    show_annotated(batches, emotion_colours(annotator.classes), format, out)


def demo(dir: str = "emostore-demo") -> None:
    """Run everything on a small sample: extract, analyse, and write a report.

    It downloads distilbert/distilroberta-base. The sample is model-written and model-labelled.

    Example: emostore demo

    Args:
        dir: The folder for the store and the report. Running the demo again reuses the store.
    """
    from analysis.report.demo import demo

    with terminal.progress() as progress:
        made = demo(dir, progress=progress)
    terminal.note("Match rate on the test words, beside its controls:")
    terminal.show(made.best)
    terminal.note(f"\nThe store is {made.store}. Open the report in a browser:")
    terminal.say(str(made.page))


def report(
    store: str, *, out: str, words: list[str] | None = None, no_text: bool = False, **scope: Unpack[Scope]
) -> None:
    """Write every table and figure, and one HTML page with the findings and a word explorer.

    What the store is too small for is left out, and the page says why.

    Example: emostore report go.zarr --out go-report --words damn,crazy

    Args:
        out: The folder to write to. An earlier report there is replaced; no other file is touched.
        words: Up to four words to draw in the radars and the t-SNE figure. Default: the largest test words.
        no_text: Quote no sentence and no rating of the lexicon, for sharing a report on data that may not be shared.
    """
    from analysis.report import report

    with terminal.progress() as progress:
        page = report(emostore.open(store), out, words=words, text=not no_text, progress=progress, **scope)
    terminal.say(str(page))


COMMANDS = (
    demo,
    fetch,
    targets,
    extract,
    info,
    verify,
    export,
    merge,
    cluster,
    bias,
    abic,
    neighbours,
    lexicon,
    classify,
    finetune,
    predict,
    annotate,
    report,
    refit,
    similarity,
)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command line."""
    dispatch(COMMANDS, sys.argv[1:] if arguments is None else arguments)


if __name__ == "__main__":
    main()
