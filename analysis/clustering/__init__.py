"""The one fitted clustering of a selection's words, which `cluster`, `bias`, `abic`, `lexicon` and `neighbours` share."""
