"""Read the project's own labels, which are model-labelled. `labels/README.md` describes the files."""

import json
from pathlib import Path

import pandas as pd

FOLDER = Path(__file__).with_name("labels")


def labelled_texts(file: Path) -> pd.DataFrame:
    """Return a row for each text of a file, with its `language` and its lists of `spans` and `targets`."""
    defaults = {"language": "en", "spans": [], "targets": []}
    return pd.DataFrame([defaults | json.loads(line) for line in file.read_bytes().splitlines()])


def marks(texts: pd.DataFrame, kind: str) -> pd.DataFrame:
    """Return a row for each of the texts' `spans` or `targets`, with its text's other columns."""
    about = texts.drop(columns=["spans", "targets"]).to_dict("records")
    return pd.DataFrame([row | mark for row, own in zip(about, texts[kind], strict=True) for mark in own])
