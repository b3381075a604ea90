"""A saved classifier: safetensors and JSON, with nothing that runs code when it is loaded."""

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

from analysis.classifiers.f1 import decide, label_names
from analysis.finetune import folder
from analysis.finetune.features import Features, read_features, values_of
from analysis.finetune.network import Network, passes
from emostore.errors import InputError
from emostore.extraction import devices
from emostore.extraction.network import load_network
from emostore.extraction.sources import load_tokenizer, resolve
from emostore.inputs.texts import read_texts
from emostore.progress import SILENT, Progress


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
        texts = [each.text for each in read_texts([texts] if isinstance(texts, str) else texts, spans=False)]
        rows = [row for row, text in enumerate(texts) if text.strip()]
        logits = self.logits([texts[row] for row in rows], progress)
        probabilities = softmax(logits, axis=1) if self.thresholds is None else expit(logits)
        answers = pd.DataFrame(probabilities, index=rows, columns=[f"p_{label}" for label in self.labels])
        answers.insert(0, "label", label_names(decide(logits, self.thresholds), self.labels))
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


def load_classifier(own: Path, device: str, precision: str) -> Classifier:
    """Load a finished classifier's folder, and check that its files belong together."""
    record = folder.read_record(own)
    features = None if record.features == "none" else read_features(own / folder.LEXICON)
    found = folder.checksums(own) if record.checksums else {}
    for name in (name for name, checksum in record.checksums.items() if found.get(name) != checksum):
        raise folder.damaged(own / name)
    network = load_weights(own, device, precision)
    labels, extras = network.head.out_features, network.head.in_features - network.dim
    if (labels, extras) != (len(record.labels), len(features.emotions) if features else 0):
        raise InputError(
            f"{own / folder.CLASSIFIER} does not describe its weights, which are for {labels} labels and {extras} "
            "lexicon features. Undo any edit, or copy the folder again."
        )
    return Classifier(record.labels, record.thresholds, network, features)


def save_weights(network: Network, tokenizer: Any, own: Path) -> None:
    """Save the encoder and tokenizer as transformers does, and the last layer beside them."""
    network.encoder.save_pretrained(own)
    tokenizer.save_pretrained(own)
    save_file(network.head.state_dict(), own / folder.HEAD)
    for path in own.glob("*.safetensors"):  # safetensors ignores the umask, and would lock colleagues out
        shutil.copymode(own / folder.SETTINGS, path)


def load_weights(own: Path, device: str, precision: str) -> Network:
    """Load what `save_weights` saved, for inference."""
    chosen = devices.choose_device(device)
    precision = devices.choose_precision(precision, chosen)
    if not (own / "model.safetensors").is_file() and not (own / "model.safetensors.index.json").is_file():
        raise folder.damaged(own / "model.safetensors")  # or transformers would look for a pickle in its place
    try:
        weights = load_file(own / folder.HEAD)
        labels, inputs = weights["weight"].shape
        head = nn.Linear(inputs, labels, device="meta")
        head.load_state_dict(weights, assign=True)
    except (OSError, SafetensorError, KeyError, ValueError, RuntimeError):
        raise folder.damaged(own / folder.HEAD) from None
    source = resolve(str(own))
    encoder, tokenizer = load_network(source, chosen, precision), load_tokenizer(source.location, None)
    return Network(encoder, tokenizer, head.to(chosen, torch.float32), precision).eval()
