"""The one fitted clustering of the words, which `cluster`, `bias`, `abic`, `lexicon` and `neighbours` share."""
