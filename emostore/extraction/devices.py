"""Choose where a model runs, and in what precision."""

from functools import cache
from typing import Any

import torch

from emostore.errors import EmostoreError, InputError
from emostore.extraction.sources import first_line
from emostore.progress import SILENT, Progress
from emostore.store.sizes import readable

_WORKING_BYTES = 2_000_000_000  # left free on a GPU for a batch, which halves if that is too little


def choose_device(name: str = "auto", progress: Progress = SILENT) -> torch.device:
    """Return the named device, or for `auto` the first that works of CUDA, MPS and the CPU."""
    counts = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available()), "cpu": 1}
    kind, _, index = name.lower().partition(":")
    if kind == "auto":
        best = next(each for each, count in counts.items() if count)
        if fault := _fault(best):
            progress.note(f"Running on the CPU, since torch cannot use this machine's GPU: {fault}")
        return torch.device("cpu" if fault else best)
    if kind not in counts or not (index or "0").isdecimal():
        raise InputError(f"--device is auto, cpu, mps, cuda or cuda:N, not {name!r}.")
    if int(index or 0) >= counts[kind]:
        raise InputError(f"torch sees no device {name!r} on this machine. Leave out --device to use the best there is.")
    if fault := _fault(name.lower()):
        raise InputError(f"torch cannot use {name}: {fault}\nInstall a torch that suits it, or set --device to cpu.")
    return torch.device(name.lower())


@cache
def _fault(device: str) -> str:
    """Return why a device fails. torch also counts a GPU whose driver is too old, or for which it has no kernels."""
    try:
        ones = torch.ones(8, 8, device=device)
        float((ones @ ones).sum())
    except Exception as error:  # an AssertionError, a RuntimeError or one of torch's own, by the cause
        return first_line(error)
    return ""


def placement(device: torch.device, name: str, size: int) -> dict[str, Any]:
    """Return the keywords with which transformers loads `size` bytes of weights straight to the device.

    Weights that are too large for the first GPU spread over all of them, unless one GPU was named.
    """
    if device.type != "cuda":
        return {} if device.type == "cpu" else {"device_map": {"": device}}
    room: dict[int, int] = {}
    for gpu in range(torch.cuda.device_count()) if device.index is None else [device.index]:
        free = torch.cuda.mem_get_info(gpu)[0] + torch.cuda.memory_reserved(gpu) - torch.cuda.memory_allocated(gpu)
        room[gpu] = free - min(_WORKING_BYTES, free // 8)
        if len(room) == 1 and size <= room[gpu]:
            return {"device_map": {"": gpu}}
    if size > sum(room.values()):
        raise EmostoreError(
            f"The weights of {name} take {readable(size)}, and {device} has room for {readable(sum(room.values()))}. "
            "Use more GPUs or a smaller model, or set --device to cpu."
        )
    return {"device_map": "auto", "max_memory": room}


def choose_precision(precision: str, device: torch.device) -> str:
    """Resolve `auto` to bfloat16 where the hardware multiplies it natively, and to float32 elsewhere."""
    if precision in ("float32", "bfloat16"):
        return precision
    if precision != "auto":
        raise InputError(f"--precision is auto, float32 or bfloat16, not {precision!r}.")
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return "bfloat16" if native else "float32"


def token_budget(device: torch.device) -> int:
    """Return the padded tokens to put in a batch: enough to fill a GPU, few enough to stay in a CPU's cache."""
    return {"cuda": 16_384, "mps": 4_096}.get(device.type, 768)


def is_out_of_memory(error: BaseException) -> bool:
    """Tell whether torch failed for lack of memory. Only CUDA has an exception type for it."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        words in str(error).lower() for words in ("out of memory", "allocate memory")
    )
