"""The tables of a study, which a store holds as they are. `docs/store-format.md` says what each column means."""

MAX_OCCURRENCES = 2_000_000

# The type of each column that the format defines. Any other is a user's own.
COLUMNS = {
    "sentences": {"text": "string", "labels": "string", "split": "string", "text_id": "int64"},
    "occurrences": {"word": "string", "emotion": "string", "sentence": "int64", "start": "int64", "end": "int64"}
    | {"form": "string", "sampled": "uint8", "weight": "float64", "stratum": "string", "span_labels": "string"}
    | {"use_id": "string"},
    "words": {"word": "string", "role": "string"},
    "mentions": {"word": "string", "sentence": "int64", "start": "int64", "label": "string"},
    "lexicon": {"word": "string", "emotion": "string", "score": "float64"},
    "counts": {"word": "string", "group": "string", "count": "int64", "with_copies": "int64", "passages": "int64"},
    "background": {"sentence": "int64", "group": "string"},
    "reading": {"keyword": "string", "value": "string"},
}
SENTENCE_COLUMNS = tuple(COLUMNS["sentences"])
OCCURRENCE_COLUMNS = tuple(COLUMNS["occurrences"])
