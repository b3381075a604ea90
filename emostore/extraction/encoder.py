"""Texts and spans in, their vectors out. Extraction and `annotate` both embed through this."""

import threading
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
import torch

from emostore.errors import EmostoreError, InputError
from emostore.extraction import devices
from emostore.extraction.alignment import Aligner, Span, Window
from emostore.extraction.hidden_states import HiddenStates
from emostore.extraction.network import Inputs, as_tensors, explained, load_network, padding_leaks, position_limit
from emostore.extraction.sources import ModelSource, chosen_layers
from emostore.progress import SILENT, Progress

_PROBE = "That was close."


class Encoder:
    """A loaded model that gives the vectors of `layers`, by default of all, and runs no further than the last of them.

    `budget` is the number of padded tokens in a batch; it halves whenever memory runs out.
    """

    def __init__(
        self,
        source: ModelSource,
        device: str = "auto",
        precision: str = "auto",
        budget: int | None = None,
        layers: int | Iterable[int] | None = None,
    ) -> None:
        self.source = source
        self.layers = chosen_layers(source.name, source.layers, layers)
        self.device = devices.choose_device(device)
        self.precision = devices.choose_precision(precision, self.device)
        self.budget = budget or devices.token_budget(self.device)
        self._aligner = Aligner(source.tokenizer)
        self._network = load_network(source, self.device, self.precision)
        self._limit = position_limit(self._network, source.tokenizer)
        self._probe = self._aligner.windows([_PROBE], [], self._limit)[0]
        self._running = threading.Lock()  # a pass puts hooks on the model
        with explained(source, "run"), torch.inference_mode():
            self._states = HiddenStates(self._network, source.layers, source.dim, self._inputs([self._probe]))

    @cached_property
    def pads(self) -> bool:
        """Whether inputs of different lengths may share a batch. They may not if padding changes the vectors."""
        with explained(self.source, "run"):
            return not padding_leaks(self._network, self._aligner, self._probe.ids, self.precision)

    @torch.inference_mode()
    def embed(
        self, texts: Sequence[str], spans: Sequence[Span], *, storage: str = "float16", progress: Progress = SILENT
    ) -> np.ndarray:
        """Return (len(layers), len(spans) + len(texts), dim): the mean of each span's pieces, then of each text's.

        The dtype is `storage`, or float32 if a value would not fit that. `progress` advances by tokens.
        """
        out = torch.zeros(len(self.layers), len(spans) + len(texts), self.source.dim, device=self.device)
        with self._running:
            waiting = sorted(self._aligner.windows(texts, spans, self._limit), key=lambda window: -len(window.ids))
            while waiting:
                length = len(waiting[0].ids)
                batch = waiting[: max(1, self.budget // length)]
                if len(batch[-1].ids) < length and not self.pads:
                    batch = [window for window in batch if len(window.ids) == length]
                try:
                    rows, sums = self._pooled(batch)
                except (RuntimeError, MemoryError) as error:
                    if not devices.is_out_of_memory(error):
                        raise
                    if len(batch) == 1:
                        raise EmostoreError(
                            f"{self.source.name} runs out of memory on {self.device} with a single sentence."
                        ) from None
                    self.budget = len(batch) * length // 2
                    progress.status(f"Out of memory on {self.device}; going on with batches of {self.budget} tokens.")
                    continue
                out[:, rows] += sums
                del waiting[: len(batch)]
                progress.advance(sum(len(window.ids) for window in batch))

        low, high = (float(value) for value in torch.aminmax(out))
        if not np.isfinite([low, high]).all():
            raise InputError(f"{self.source.name} gave values that are not finite numbers. Its weights may be damaged.")
        fits = max(-low, high) <= float(np.finfo(storage).max)
        return out.to(getattr(torch, storage) if fits else torch.float32).cpu().numpy()

    def _pooled(self, batch: list[Window]) -> tuple[torch.Tensor, torch.Tensor]:
        """Run a batch; return the distinct output rows that it adds to, and (layers, rows, dim) to add."""
        length, most = len(batch[0].ids), max(len(window.pools) for window in batch)
        weights = np.zeros((len(batch), most, length), np.float32)
        slots, rows = [], []
        for index, window in enumerate(batch):
            for slot, (row, start, stop, weight) in enumerate(window.pools):
                weights[index, slot, start:stop] = weight
                slots.append(index * most + slot)
                rows.append(row)
        pooling, used = torch.from_numpy(weights).to(self.device), torch.tensor(slots, device=self.device)

        def pool(state: torch.Tensor) -> torch.Tensor:  # a large model's later layers may be on another GPU
            return torch.bmm(pooling.to(state.device), state.float()).flatten(0, 1).to(self.device)[used]

        sums = torch.stack(self._states.pooled(self._inputs(batch), self.layers, pool))
        distinct, which = np.unique(rows, return_inverse=True)
        if len(distinct) == len(rows):
            return torch.tensor(rows, device=self.device), sums
        # Windows of one long text share a row. A product adds them in a fixed order, unlike index_add_ on a GPU.
        merge = torch.from_numpy(which == np.arange(len(distinct))[:, None]).to(sums)
        return torch.from_numpy(distinct).to(self.device), merge @ sums

    def _inputs(self, batch: list[Window]) -> Inputs:
        return as_tensors(self._aligner.padded([window.ids for window in batch]), self.device)
