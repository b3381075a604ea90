"""Models with random weights, for tests and for timing where no model can be downloaded."""

import csv
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors, trainers


def random_model(
    folder: Path,
    family: str = "bert",
    *,
    layers: int = 2,
    dim: int = 32,
    positions: int = 64,
    seed: int = 0,
    dtype: str = "float32",
    **settings: Any,
) -> Path:
    """Save a model of one of transformers' families, with a tokenizer learnt from the sample.

    `bert`, `roberta`, `gpt2` and `xlnet` get their own kind of tokenizer, and others RoBERTa's. `settings` go into the
    configuration.
    """
    tokenizer = _tokenizer(family if family in ("bert", "gpt2", "xlnet") else "roberta")
    heads = max(2, dim // 64)
    ids = {f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("pad", "bos", "eos")}
    if family == "xlnet":
        shape = {"d_model": dim, "n_layer": layers, "n_head": heads, "d_inner": 4 * dim}
    elif family == "gpt2":
        shape = {"n_embd": dim, "n_layer": layers, "n_head": heads, "n_positions": positions}
    else:
        shape = {"hidden_size": dim, "num_hidden_layers": layers, "num_attention_heads": heads}
        shape |= {"intermediate_size": 4 * dim, "max_position_embeddings": positions}
    # Wide weights make a small model's vectors depend on their context, so that mistakes in padding show.
    settings = {"vocab_size": len(tokenizer), "initializer_range": dim**-0.5} | shape | ids | settings
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(family, **settings)
    transformers.AutoModel.from_config(config, dtype=getattr(torch, dtype)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


@cache
def _tokenizer(family: str) -> Any:
    with files("emostore").joinpath("sample/corpus.csv").open(encoding="utf-8") as file:
        texts = [row["text"] for row in csv.DictReader(file)]
    options: dict[str, Any]
    trainer: Any
    if family == "bert":
        options = {f"{name}_token": f"[{name.upper()}]" for name in ("pad", "unk", "cls", "sep", "mask")}
        core = Tokenizer(models.WordPiece(unk_token="[UNK]"))
        core.normalizer, core.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
        trainer, template = trainers.WordPieceTrainer, "[CLS] $A [SEP]"
    elif family == "xlnet":
        options = {f"{name}_token": f"<{name}>" for name in ("unk", "cls", "sep", "pad", "mask")}
        options |= {"bos_token": "<s>", "eos_token": "</s>"}
        core = Tokenizer(models.Unigram())
        core.pre_tokenizer = pre_tokenizers.Metaspace()
        trainer, template = trainers.UnigramTrainer, "$A <sep> <cls>:2"
    else:
        options = {"bos_token": "<s>", "pad_token": "<pad>", "eos_token": "</s>", "mask_token": "<mask>"}
        if family == "gpt2":
            options = dict.fromkeys(("bos_token", "eos_token"), "<|endoftext|>")
        core = Tokenizer(models.BPE())
        core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
        trainer, template = trainers.BpeTrainer, "$A" if family == "gpt2" else "<s> $A </s>"

    special = list(dict.fromkeys(options.values()))
    extra = {"unk_token": "<unk>"} if family == "xlnet" else {}
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    core.train_from_iterator(
        texts, trainer(vocab_size=2000, special_tokens=special, initial_alphabet=alphabet, show_progress=False, **extra)
    )
    core.post_processor = processors.TemplateProcessing(
        single=template, special_tokens=[(token, core.token_to_id(token)) for token in special]
    )
    if family == "xlnet":
        options |= {"padding_side": "left", "model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=core, **options)
