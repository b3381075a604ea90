"""Fine-tuned sentence classifiers (Hosseini and Staab 2024, tables 7 and 8). Running one needs the `extract` extra."""

from analysis.finetune.commands import finetune, load, predict

__all__ = ["finetune", "load", "predict"]
