"""Load a model for inference, with its linear layers swapped for the fastest equivalent on the device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import nn
from transformers import MODEL_FOR_TEXT_ENCODING_MAPPING, AutoConfig, AutoModel, AutoModelForTextEncoding
from transformers.activations import NewGELUActivation
from transformers.pytorch_utils import Conv1D
from transformers.utils import logging

from emostore.errors import EmostoreError, InputError
from emostore.extraction import devices
from emostore.extraction.alignment import Aligner
from emostore.extraction.sources import ModelSource, first_line

Inputs = dict[str, torch.Tensor]

_MAX_TOKENS = 8_192
_UNSTATED_LIMIT = 512
_LARGE = 500_000_000  # parameters, above which a model is never held twice
# These feed an activation and then another product, which would round the result again. Widening their output, the
# model's largest, changes no value and costs up to a third of the time.
_BEFORE_ACTIVATION = ("intermediate.dense", "mlp.c_fc", "ffn.lin1", "ff.layer_1")


class _Linear(nn.Module):
    """A linear layer that multiplies in `dtype`, and returns `result`.

    Only the products are in bfloat16. Attention, normalisation and the residual stream stay in float32, which costs
    little and keeps rounding from piling up. Weights that are narrower than `dtype` stay so, and are widened for each
    product into `scratch` memory that layers share. With AVX-512 others are laid out for oneDNN once; with only AVX2,
    torch's own product is the faster.
    """

    def __init__(
        self,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        dtype: torch.dtype,
        packed: bool,
        result: torch.dtype,
        scratch: Callable[[int, torch.device], torch.Tensor],
    ) -> None:
        super().__init__()
        self._weight = (weight if weight.itemsize < dtype.itemsize else weight.to(dtype)).detach()
        self._bias = None if bias is None else bias.detach().to(dtype, copy=True)
        self._dtype, self._result = dtype, result
        self._wide: torch.Tensor | None = None
        if self._weight.dtype != dtype:
            self._wide = scratch(weight.numel(), weight.device).view(weight.shape)
        elif packed:
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight.contiguous(), 1024)

    @property
    def weight(self) -> torch.Tensor:
        """The float32 matrix, for models such as Mamba that use it without calling the layer."""
        return self._weight.to_dense().float()

    @property
    def bias(self) -> torch.Tensor | None:
        """The float32 bias."""
        return None if self._bias is None else self._bias.float()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        inputs = inputs.to(self._weight.device, self._dtype)
        if self._weight.is_mkldnn:
            return torch.ops.mkldnn._linear_pointwise(inputs, self._weight, self._bias, "none", [], "").to(self._result)
        weight = self._weight if self._wide is None else self._wide.copy_(self._weight)
        return nn.functional.linear(inputs, weight, self._bias).to(self._result)


def load_weights(source: ModelSource, auto: Any = None, dtype: torch.dtype = torch.float32, **placement: Any) -> Any:
    """Return the model as transformers builds it, by default on the CPU. `auto` names a class that adds a head."""
    where = {"revision": source.revision, "trust_remote_code": False}
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # its report on unused heads alarms; what matters in it is checked below
    try:
        with explained(source, "loaded"):
            config = AutoConfig.from_pretrained(source.location, **where)
            # The first class leaves out T5's decoder, which some checkpoints lack.
            auto = auto or (AutoModelForTextEncoding if type(config) in MODEL_FOR_TEXT_ENCODING_MAPPING else AutoModel)
            network, report = auto.from_pretrained(
                source.location, dtype=dtype, output_loading_info=True, use_kernels=False, **where, **placement
            )
    finally:
        logging.set_verbosity(verbosity)
    # transformers fills missing weights with random numbers, which would give plausible, meaningless vectors.
    unused = ("pooler.", "decoder.") if network.config.is_encoder_decoder else ("pooler.",)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith(unused)):
        raise InputError(f"The files of {source.name} lack {len(missing)} of its weights, such as {missing[0]}.")
    return network


def load_network(source: ModelSource, device: torch.device, precision: str) -> Any:
    """Return the model (the encoder, if it also has a decoder) on `device`, for inference only.

    The weights go there in their files' own type. A large model that will multiply in bfloat16 goes there in that.
    """
    dtype, large = getattr(torch, precision), source.parameters > _LARGE
    held = dtype if large and precision == "bfloat16" else getattr(torch, source.dtype)
    placement = devices.placement(device, source.name, source.parameters * held.itemsize)
    network = load_weights(source, dtype=held, **placement)
    if any(weight.is_meta for weight in network.parameters()):  # whole layers did not fit, and were left on the disk
        raise _out_of_memory(source, "loaded")
    if network.config.is_encoder_decoder:
        network = network.get_encoder()
    network.config.use_cache = False
    packed = (
        device.type == "cpu"
        and not large
        and torch.backends.cpu.get_cpu_capability() == "AVX512"
        and torch.backends.mkldnn.is_available()
        and (dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported())
    )
    with explained(source, "loaded"):
        _swap_layers(network.eval().requires_grad_(False), dtype, packed)
        return _widened(network)


def _swap_layers(network: Any, dtype: torch.dtype, packed: bool) -> None:
    scratch = cache(lambda size, device: torch.empty(size, device=device))
    for name in [name for name, _ in network.named_modules()]:
        module = network.get_submodule(name)
        result = dtype if name.endswith(_BEFORE_ACTIVATION) else torch.float32
        if type(module) is nn.Linear:
            network.set_submodule(name, _Linear(module.weight, module.bias, dtype, packed, result, scratch))
        elif type(module) is Conv1D:  # GPT-2's name for a linear layer with transposed weights
            network.set_submodule(name, _Linear(module.weight.T, module.bias, dtype, packed, result, scratch))
        elif type(module) is NewGELUActivation:  # the same formula, in one kernel instead of eight
            network.set_submodule(name, nn.GELU(approximate="tanh"))


def _widened(network: Any) -> Any:
    """Put all but the linear layers in float32. Of the table of tokens, only the rows that are looked up are."""
    table = network.get_input_embeddings()
    if isinstance(table, nn.Embedding) and table.weight.dtype != torch.float32:
        weight = table.weight.detach()
        del table.weight
        table.weight = weight  # no longer a parameter, so that `float` leaves it alone
        table.register_forward_hook(lambda _, __, rows: rows.float())
    return network.float()


@contextmanager
def explained(source: ModelSource, action: str) -> Iterator[None]:
    """Turn a failure inside a model's code into an error that names the model."""
    try:
        yield
    except EmostoreError:
        raise
    except Exception as error:  # safetensors, pickle, torch and transformers each have their own types
        if devices.is_out_of_memory(error):
            raise _out_of_memory(source, action) from None
        raise InputError(f"{source.name} cannot be {action} as a text model: {first_line(error)}") from None


def _out_of_memory(source: ModelSource, action: str) -> EmostoreError:
    return EmostoreError(
        f"Memory ran out while {source.name}, with {source.parameters / 1e6:,.0f} million parameters, was {action}. "
        "Free some, or use a smaller model or a larger machine."
    )


def as_tensors(arrays: dict[str, np.ndarray], device: torch.device) -> Inputs:
    """Put a batch from `Aligner.padded` on a device."""
    return {name: torch.from_numpy(values).to(device) for name, values in arrays.items()}


@torch.inference_mode()
def padding_leaks(network: Any, aligner: Aligner, ids: list[int], precision: str) -> bool:
    """Tell whether masked padding after an input changes its vectors, as in ConvBERT and FNet, beyond rounding."""
    alone, padded = (
        network(**as_tensors(aligner.padded([ids], len(ids) + padding), network.device))[0][0, : len(ids)]
        for padding in (0, 9)
    )
    return bool(((alone - padded).norm(dim=1) > (1e-4 if precision == "float32" else 3e-2) * alone.norm(dim=1)).any())


def position_limit(network: Any, tokenizer: Any) -> int:
    """Return how many tokens the model takes at once. A tokenizer's own figure is often a huge placeholder."""
    positions = getattr(network.config, "max_position_embeddings", None) or -1
    table = getattr(getattr(network, "embeddings", None), "position_embeddings", None)
    if (padding := getattr(table, "padding_idx", None)) is not None:  # RoBERTa counts positions from past its padding
        positions -= padding + 1
    stated = [limit for limit in (positions, tokenizer.model_max_length) if 0 < limit < 10**9]
    return min(_MAX_TOKENS, *stated) if stated else _UNSTATED_LIMIT
