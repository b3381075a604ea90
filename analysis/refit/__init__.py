"""Emotional fitting of static word vectors (Seyeditabari et al. 2019), and its extension to rated lexicons."""

from analysis.refit.fit import Refit, refit
from analysis.refit.settings import OURS, PAPER, PLUTCHIK, FitSettings, choose_settings

__all__ = ["OURS", "PAPER", "PLUTCHIK", "FitSettings", "Refit", "choose_settings", "refit"]
