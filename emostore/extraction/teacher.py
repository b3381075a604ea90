"""Ask a masked language model to fill a blank. Its answers teach the readers."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForMaskedLM

from emostore.errors import InputError
from emostore.extraction import devices
from emostore.extraction.network import load_weights
from emostore.extraction.sources import ModelSource
from emostore.progress import SILENT, Progress

BLANK = "<mask>"


class Teacher:
    """A loaded model. A word's logit at a blank is the blank's vector times the word's, plus a constant of the word."""

    def __init__(self, source: ModelSource, device: str = "auto") -> None:
        self._device = devices.choose_device(device)
        self._tokenizer = source.tokenizer
        if self._tokenizer.mask_token is None:
            raise InputError(f"{source.name} is not a masked language model, so it cannot teach named emotions.")
        self._network = load_weights(source, AutoModelForMaskedLM).eval().to(self._device)

    def word_vector(self, word: str) -> np.ndarray | None:
        """Return the output vector of a word, or None if it takes several tokens and so cannot fill one blank."""
        ids = self._tokenizer(f" {word}", add_special_tokens=False)["input_ids"]
        if len(ids) != 1 or ids[0] == self._tokenizer.unk_token_id:
            return None
        return self._network.get_output_embeddings().weight[ids[0]].detach().cpu().numpy()

    @torch.inference_mode()
    def blank_vectors(self, prompts: Sequence[str], progress: Progress = SILENT) -> np.ndarray:
        """Return (len(prompts), dim): the vector at each prompt's last `BLANK`. `progress` advances by prompts."""
        tokenizer, decoder = self._tokenizer, self._network.get_output_embeddings()
        ids = tokenizer([tokenizer.mask_token.join(each.rsplit(BLANK, 1)) for each in prompts])["input_ids"]
        out = np.empty((len(prompts), decoder.weight.shape[1]), np.float32)
        waiting, states = sorted(range(len(ids)), key=lambda row: -len(ids[row])), []

        def capture(_: object, inputs: tuple[torch.Tensor]) -> torch.Tensor:
            states.append(inputs[0])
            return inputs[0][:, :0]  # so that no logits are computed for the whole vocabulary

        with decoder.register_forward_pre_hook(capture):
            while waiting:
                rows = waiting[: max(1, devices.token_budget(self._device) // len(ids[waiting[0]]))]
                batch = tokenizer.pad({"input_ids": [ids[row] for row in rows]}, return_tensors="pt").to(self._device)
                self._network(**batch)
                last = (batch["input_ids"] == tokenizer.mask_token_id).cumsum(dim=1).argmax(dim=1)
                out[rows] = states.pop()[range(len(rows)), last].cpu().numpy()
                del waiting[: len(rows)]
                progress.advance(len(rows))
        return out
