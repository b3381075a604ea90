"""Readers: linear maps from one model's vectors to emotions, valence, arousal and negation. See `docs/annotate.md`."""

from analysis.readers.files import load_reader, reader_for, ready_reader, ready_reader_of, save_reader
from analysis.readers.reader import MEASURES, NONE, LayerMap, Reader

__all__ = [
    "MEASURES",
    "NONE",
    "LayerMap",
    "Reader",
    "load_reader",
    "reader_for",
    "ready_reader",
    "ready_reader_of",
    "save_reader",
]
