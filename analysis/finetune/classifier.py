"""A saved classifier: safetensors and JSON, with nothing that runs code when it is loaded."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from scipy.special import expit, softmax
from torch import nn

from analysis.classifiers.scoring import decide, named
from analysis.finetune import folder
from analysis.finetune.features import Features, values_of
from analysis.finetune.network import Network, passes
from emostore.errors import InputError
from emostore.extraction import devices
from emostore.extraction.network import load_network
from emostore.extraction.sources import load_tokenizer, resolve
from emostore.progress import SILENT, Progress

LEXICON = "lexicon.json"
_HEAD = "head.safetensors"


@dataclass(frozen=True)
class Classifier:
    """Gives a text one of `labels` or, if there are `thresholds` on the logits, any number of them."""

    labels: tuple[str, ...]
    thresholds: np.ndarray | None
    network: Network
    features: Features | None

    def predict(self, texts: str | Iterable[str], *, progress: Progress = SILENT) -> pd.DataFrame:
        """Return a row for each text: `text`, `label` (several are joined by commas), and `p_joy` and so on.

        A blank text keeps its row, without a label or probabilities.
        """
        texts = [texts] if isinstance(texts, str) else list(texts)
        for position, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"Text {position + 1} is {text!r}, not a string. Replace a missing text with ''.")
            if not text.isascii() and text != text.encode(errors="replace").decode():
                raise InputError(f"Text {position + 1} is not valid Unicode. Save it as UTF-8 and use --input.")
        rows = [row for row, text in enumerate(texts) if text.strip()]
        logits = self.logits([texts[row] for row in rows], progress)
        probabilities = softmax(logits, axis=1) if self.thresholds is None else expit(logits)
        answers = pd.DataFrame(probabilities, index=rows, columns=[f"p_{label}" for label in self.labels])
        answers.insert(0, "label", named(decide(logits, self.thresholds), self.labels))
        return pd.DataFrame({"text": texts}).join(answers)

    @torch.inference_mode()
    def logits(self, texts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        """Return (texts, labels). A text that is too long for the model gets the mean over its windows."""
        out = np.zeros((len(texts), len(self.labels)))
        if not texts:
            return out
        examples = self.network.examples(texts, values_of(self.features, texts))
        lengths, budget = examples.lengths, devices.token_budget(self.network.head.weight.device)
        progress.start("Labelling", int(lengths.sum()))
        for batch in passes(np.argsort(lengths, kind="stable"), lengths, budget):
            logits = self.network(examples, batch).cpu().numpy()
            np.add.at(out, examples.owners[batch], logits * examples.shares[batch, None])
            progress.advance(int(lengths[batch].sum()))
        if not np.isfinite(out).all():
            raise InputError("The classifier gave values that are not finite numbers. Its weights may be damaged.")
        return out


def load(path: str | os.PathLike[str], *, device: str = "auto", precision: str = "auto") -> Classifier:
    """Load a classifier that `finetune` saved. It needs neither the store nor a connection."""
    own = folder.finished(path)
    record = folder.read_json(own / folder.CLASSIFIER)
    thresholds = None if record["thresholds"] is None else np.array(record["thresholds"])
    features = Features(**folder.read_json(own / LEXICON)) if record["features"] != "none" else None
    return Classifier(tuple(record["labels"]), thresholds, load_weights(own, device, precision), features)


def save_weights(network: Network, tokenizer: Any, own: Path) -> None:
    """Save the encoder and tokenizer as transformers does, and the last layer beside them."""
    network.encoder.save_pretrained(own)
    tokenizer.save_pretrained(own)
    save_file(network.head.state_dict(), own / _HEAD)
    for path in own.glob("*.safetensors"):  # safetensors ignores the umask, and would lock colleagues out
        shutil.copymode(own / folder.SETTINGS, path)


def load_weights(own: Path, device: str, precision: str) -> Network:
    """Load what `save_weights` saved, for inference."""
    chosen = devices.choose_device(device)
    precision = devices.choose_precision(precision, chosen)
    if not (own / "model.safetensors").is_file() and not (own / "model.safetensors.index.json").is_file():
        raise folder.damaged(own / "model.safetensors")  # or transformers would look for a pickle in its place
    try:
        weights = load_file(own / _HEAD)
    except (OSError, SafetensorError):
        raise folder.damaged(own / _HEAD) from None
    labels, inputs = weights["weight"].shape
    head = nn.Linear(inputs, labels, device="meta")
    head.load_state_dict(weights, assign=True)
    source = resolve(str(own))
    encoder = load_network(source, chosen, precision)
    return Network(encoder, load_tokenizer(source.location, None), head.to(chosen)).eval()
