"""Static word vectors: the word2vec, GloVe, fastText and Numberbatch files."""

from emostore.vectors.read import read_vectors, short_names
from emostore.vectors.record import WordVectors
from emostore.vectors.write import Layout, check_destination, write_vectors

__all__ = ["Layout", "WordVectors", "check_destination", "read_vectors", "short_names", "write_vectors"]
