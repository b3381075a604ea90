"""Draw the uses that a store holds, with their weights: how many of the corpus's texts each stands for.

Equal texts count once. With `--by` they count once in each group, which is a use's `stratum`.
"""

import numpy as np
import pandas as pd

from emostore.errors import InputError, unknown
from emostore.selection import rule
from emostore.selection.columns import groups_of, typed
from emostore.selection.settings import Settings

BACKGROUND_FACTOR = 3  # other sentences for each group, as a multiple of --max-count


def distinct(uses: pd.DataFrame, prefer: str | None = None) -> pd.DataFrame:
    """Keep one use for each word, text and stratum: the first, or the first for which the column `prefer` is true."""
    if prefer:
        uses = uses.sort_values(prefer, ascending=False, kind="stable")
    return uses.drop_duplicates([name for name in ("word", "text_id", "stratum") if name in uses])


def draw(
    uses: pd.DataFrame, roles: dict[str, str], scored: pd.Index, counts: pd.DataFrame | None, settings: Settings
) -> pd.DataFrame:
    """Return the uses to store, with `sampled` and `weight`. `scored` indexes the rule's sample, and `counts` is its.

    A word that the rule does not score is sampled without regard to labels. With `--by` every word is sampled in each
    group, unlabelled uses included, and a scored word's kept emotions apart, so that the rule's sample lies inside.
    """
    kept = pd.Series() if counts is None else counts[counts["count"] > 0].set_index(["word", "emotion"])["count"]
    totals = pd.Series(kept.reindex(pd.MultiIndex.from_frame(uses[["word", "emotion"]])).to_numpy(float), uses.index)
    cells = uses.assign(emotion=uses["emotion"].where(totals.notna(), ""))
    within = [name for name in ("word", "emotion", "stratum") if name in uses]
    is_other = uses["word"].isin([word for word, role in roles.items() if role == "other"])
    pool = cells if settings.by else cells[is_other]
    pool = distinct(pd.concat([pool[pool.index.isin(scored)], pool]))
    drawn = rule.capped(pool, settings.max_count, settings.seed, within).index
    sampled = uses.index.isin(scored) | (uses.index.isin(drawn) & is_other)
    if settings.all_occurrences:
        return uses.assign(sampled=sampled, weight=1.0)
    totals.update(pool.groupby(within)["start"].transform("size").astype(float))
    stored = cells[uses.index.isin(drawn) | sampled]
    weights = totals[stored.index] / stored.groupby(within)["start"].transform("size")
    return uses.assign(sampled=sampled, weight=weights).loc[stored.index]


def sentence_groups(sentences: pd.DataFrame, by: str) -> np.ndarray | None:
    """Return the name of each sentence's group or period, which is empty where its value is missing."""
    if not by:
        return None
    if by not in sentences or by == "labels":
        raise unknown("column for --by", by, [name for name in sentences if name not in ("text", "labels", "text_id")])
    groups = groups_of(typed(sentences[by]))
    require_groups(by, len(groups.cat.categories), len(groups))
    return groups.astype(object).fillna("").to_numpy()


def require_groups(by: str, groups: int, texts: int) -> None:
    """Refuse a column that is empty, or whose values are ids."""
    if not groups:
        raise InputError(f"The column {by!r} is empty, so it cannot give the groups of --by.")
    if groups > max(texts / 2, 50):
        raise InputError(
            f"The column {by!r} has {groups:,} values in {texts:,} texts, so they are ids and not groups. "
            "Give --by a column that many texts share, and keep this one with --keep-columns."
        )


def group_counts(uses: pd.DataFrame, groups: np.ndarray) -> pd.DataFrame:
    """Return, for each word and group, the texts with the word (`count` without copies) and all `passages`."""
    cells = uses.rename(columns={"stratum": "group"}).groupby(["word", "group"], as_index=False)
    counts = cells.agg(count=("text_id", "nunique"), with_copies=("sentence", "nunique"))
    return counts.assign(passages=counts["group"].map(pd.Series(groups).value_counts()).astype("int64"))


def background(groups: np.ndarray, text_ids: np.ndarray, holding: pd.Series, settings: Settings) -> pd.DataFrame:
    """Return a sample of each group's text: `sentence`, `group`. It has sentences `holding` a word only if it must."""
    texts = pd.DataFrame({"word": "", "sentence": np.arange(len(groups)), "stratum": groups, "text_id": text_ids})
    texts = distinct(texts[texts["stratum"].isin(set(groups[holding]) - {""})])
    texts["holds"], limit = texts["sentence"].isin(holding), BACKGROUND_FACTOR * settings.max_count
    free = rule.capped(texts[~texts["holds"]], limit, settings.seed, ["stratum"])
    scarce = texts["stratum"].map(free["stratum"].value_counts()).fillna(0) < limit
    rest = rule.capped(texts[texts["holds"] & scarce], limit, settings.seed, ["stratum"])
    ids = np.union1d(free["sentence"], rest["sentence"])
    return pd.DataFrame({"sentence": ids, "group": pd.array(groups[ids], dtype=str)})
