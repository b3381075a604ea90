"""The results in plain words. Whether a score beats its control is decided by the interval of their difference."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from analysis.abic import Abic
from analysis.bias import Bias
from analysis.classifiers.scoring import Scores
from analysis.cluster import Clustering
from analysis.clustering import metrics
from analysis.clustering.scope import SpaceName
from analysis.report.names import APPROACHES, SENTENCE_VIEW, counted, listed
from analysis.report.results import Results

Verdict = Literal["yes", "mixed", "no", "unknown", "remark"]
# Five words all fall on one side of their control by luck once in 16, so no 95% interval over them can be trusted.
MIN_WORDS = 6
_FEW_WORDS = 20
_CONTEXT: dict[SpaceName, str] = {
    "raw": "This is the paper's method. The match rate is the share of a word's uses whose cluster has their emotion. "
    "The majority guess is always the word's commonest emotion; chance is the same clusters with shuffled labels.",
    "lexicon": f"Its directions come from the lexicon, without gold labels. {SENTENCE_VIEW}",
    "supervised": f"Its directions come from the dev words' labels, and from no test word's sentence. {SENTENCE_VIEW}",
}


@dataclass(frozen=True)
class Finding:
    """A headline, a line of evidence for each model, and what is needed to read them. `section` has the tables."""

    section: str
    verdict: Verdict
    headline: str
    evidence: list[tuple[str, str]]
    context: str


@dataclass(frozen=True)
class Lead:
    """The 95% interval of a score minus its control. `enough` says that there is enough data to trust it."""

    low: float
    high: float
    enough: bool = True

    @property
    def above(self) -> bool | None:
        """Whether the score is clearly higher; None if the data cannot tell."""
        return bool(self.low > 0) if self.enough else None

    @property
    def below(self) -> bool | None:
        """Whether the score is clearly lower; None if the data cannot tell."""
        return bool(self.high < 0) if self.enough else None

    def __str__(self) -> str:
        if not self.enough:
            return "against"
        return "above" if self.above else "below" if self.below else "no clear difference from"


def findings(results: Results) -> list[Finding]:
    """Return a finding for each question that the results bear on."""
    models, seed = results.models, results.seed
    found = [clusters(space, each, models) for space, each in results.clusterings.items()]
    if raw := results.clusterings.get("raw"):
        found.insert(1, spelling(raw, models, seed))
    found.append(differences(results.clusterings, models))
    if results.bias:
        found.append(bias(results.bias, models))
    if results.abic:
        found.append(counting(results.abic, models, seed))
    if scores := results.classification:
        found += [modified_lexicon(scores, models), sentence_vectors(scores, models)]
    return [finding for finding in found if finding]


def clusters(space: SpaceName, clustering: Clustering, models: Mapping[str, str]) -> Finding | None:
    """Does the match rate on the test words beat both the majority and chance?"""
    answers, evidence, over_chance = {}, [], []
    for row in _rows(clustering.best[clustering.best["split"] == "test"]):
        majority = Lead(row.over_majority_low, row.over_majority_high, row.words >= MIN_WORDS)
        chance = Lead(row.over_chance_low, row.over_chance_high, row.words >= MIN_WORDS)
        answers[models[row.model]] = majority.above and chance.above
        over_chance.append(chance.above)
        line = (
            f"match rate {_score(row.match_rate, row.low, row.high)} at layer {row.layer}: {majority} the majority "
            f"guess ({row.majority:.2f}); {chance} chance ({row.chance:.2f})."
        )
        evidence.append((models[row.model], line))
    if not answers:
        return None
    subject = "raw word vectors" if space == "raw" else f"sentences in the {APPROACHES[space].label}"
    no = f"{subject} do not cluster by emotion clearly better than both controls"
    if all(over_chance):
        no = f"{subject} cluster by emotion better than chance, but do not beat guessing the commonest emotion"
    yes = f"{subject} cluster by emotion better than both controls"
    return _finding("clusters", answers, yes, no, evidence, f"{_basis(row.words)} {_CONTEXT[space]}")


def spelling(raw: Clustering, models: Mapping[str, str], seed: int) -> Finding | None:
    """Do raw clusters agree more with a word's spelling than with its emotion? Said only where one model's do."""
    answers, evidence = {}, []
    for model, rows in raw.words[raw.words["split"] == "test"].groupby("model", sort=False):
        lead = _paired(rows["spelling"] - rows["ari"], seed)
        answers[models[model]] = lead.above
        line = f"agreement with spelling {rows['spelling'].mean():.2f}: {lead} emotion ({rows['ari'].mean():.2f})."
        evidence.append((models[model], line))
    if not any(answers.values()):
        return None
    yes = "raw clusters follow how a word is written more than its emotion"
    context = "Adjusted Rand index: 0 is unrelated, 1 is identical. Spelling covers inflection and capitals."
    return Finding("clusters", "remark", _headline(answers, yes, ""), evidence, context)


def differences(clusterings: Mapping[SpaceName, Clustering], models: Mapping[str, str]) -> Finding | None:
    """Is any model's match rate clearly higher than another's?"""
    evidence, leads = [], []
    for space, clustering in clusterings.items():
        gaps = []
        for row in _rows(clustering.compare):
            leads.append(lead := Lead(row.low, row.high, row.words >= MIN_WORDS))
            if lead.above or lead.below:
                first, second = (row.model, row.other) if lead.above else (row.other, row.model)
                gap = _score(abs(row.difference), *sorted([abs(row.low), abs(row.high)]))
                gaps.append(f"{models[first]} leads {models[second]} by {gap}")
        evidence.append((APPROACHES[space].label, f"{'; '.join(gaps) or 'no clear difference'}."))
    if not any(lead.enough for lead in leads):
        return None
    clear = sum(bool(lead.above or lead.below) for lead in leads)
    headline = f"Models differ clearly in match rate in {clear} of {counted(len(leads), 'comparison')}."
    context = "Paired word by word. The intervals are not widened for the number of comparisons."
    level = "No model's match rate is clearly higher than another's."
    return Finding("clusters", "remark", headline if clear else level, evidence, context)


def bias(measured: Bias, models: Mapping[str, str]) -> Finding:
    """Is the largest bias lower than with shuffled labels, and does any emotion draw more errors than it would then?"""
    answers, evidence = {}, []
    for row in _rows(measured.summary):
        lead = Lead(row.over_shuffled_low, row.over_shuffled_high, row.words >= MIN_WORDS)
        answers[models[row.model]] = lead.below
        line = f"largest bias {_score(row.bias, row.low, row.high)}: {lead} shuffled labels ({row.shuffled:.2f})."
        own = _rows(measured.emotions[measured.emotions["model"] == row.model])
        if drawn := [each.emotion for each in own if each.words >= MIN_WORDS and each.over_shuffled_low > 0]:
            line += f" Errors lean towards {listed(drawn)} more than with shuffled labels."
        evidence.append((models[row.model], line))
    yes = "raw clusters are less biased than they would be with shuffled labels"
    no = "raw clusters are not clearly less biased than they would be with shuffled labels"
    context = "Bias is the share of a word's other uses that land in one emotion's cluster. Lower is better."
    return _finding("bias", answers, yes, no, evidence, context)


def counting(estimated: Abic, models: Mapping[str, str], seed: int) -> Finding:
    """Is ABIC right more often than a guess from the sample size and, at equal sizes, than the best constant?"""
    answers, evidence = {}, []
    for model, rows in estimated.words.groupby("model", sort=False):
        guesses = rows[["estimate", "from_size", "at_equal_size"]].assign(constant=rows["true"].mode().iloc[0])
        right = guesses.eq(rows["true"], axis=0).astype(float)
        natural = _paired(right["estimate"] - right["from_size"], seed)
        equal, rates = _paired(right["at_equal_size"] - right["constant"], seed), right.mean()
        answers[models[model]] = natural.above and equal.above
        line = (
            f"accuracy {rates['estimate']:.2f}: {natural} a guess from the sample size ({rates['from_size']:.2f}). "
            f"At equal sizes {rates['at_equal_size']:.2f}: {equal} the best constant guess ({rates['constant']:.2f})."
        )
        evidence.append((models[model], line))
    yes = "ABIC counts a word's emotions better than both controls"
    no = "ABIC does not count a word's emotions clearly better than both controls"
    context = f"{_basis(len(rows))} Words with more emotions have larger samples, which gives them away."
    return _finding("abic", answers, yes, no, evidence, context)


def modified_lexicon(scores: Scores, models: Mapping[str, str]) -> Finding | None:
    """Does the modified lexicon classify better than the original, and than plain label shares?"""
    answers, evidence = {}, []
    f1 = scores.summary.groupby("features")["macro_f1"].first()
    for row in _rows(scores.summary[scores.summary["features"] == "modified"]):
        pairs = scores.compare[(scores.compare["model"] == row.model) & (scores.compare["features"] == "modified")]
        leads = {pair.other_features: Lead(pair.low, pair.high) for pair in _rows(pairs)}
        answers[models[row.model]] = leads["original"].above and leads["label_share"].above
        line = (
            f"macro-F1 {_score(row.macro_f1, row.low, row.high)}: {leads['original']} the original lexicon "
            f"({f1['original']:.2f}); {leads['label_share']} plain label shares ({f1['label_share']:.2f})."
        )
        evidence.append((models[row.model], line))
    yes = "the modified lexicon classifies sentences better than both controls"
    no = "the modified lexicon does not classify sentences clearly better than both controls"
    context = "Label shares rate a word by counting its training labels, with no model and no clusters."
    return _finding("classification", answers, yes, no, evidence, context) if answers else None


def sentence_vectors(scores: Scores, models: Mapping[str, str]) -> Finding:
    """Do the stored sentence vectors classify better than guessing? Both controls are constants of the labels."""
    answers, evidence = {}, []
    for row in _rows(scores.summary[scores.summary["features"] == "vectors"]):
        majority, chance = (Lead(row.low - control, row.high - control) for control in (row.majority, row.chance))
        answers[models[row.model]] = majority.above and chance.above
        line = (
            f"macro-F1 {_score(row.macro_f1, row.low, row.high)}: {majority} the commonest label "
            f"({row.majority:.2f}); {chance} chance ({row.chance:.2f})."
        )
        evidence.append((models[row.model], line))
    yes = "sentence vectors tell a sentence's emotion better than both controls"
    no = "sentence vectors do not tell a sentence's emotion clearly better than both controls"
    context = "A linear classifier, trained on the labels of other sentences."
    if row.sentences == "sampled":
        context += (
            " It is scored on the sample that is clustered, an easier task than all sentences with a target word."
        )
    return _finding("classification", answers, yes, no, evidence, context)


def _finding(
    section: str, answers: Mapping[str, bool | None], yes: str, no: str, evidence: list[tuple[str, str]], context: str
) -> Finding:
    given = list(answers.values())
    verdict: Verdict = "unknown" if None in given else "yes" if all(given) else "mixed" if any(given) else "no"
    return Finding(section, verdict, _headline(answers, yes, no), evidence, context)


def _headline(answers: Mapping[str, bool | None], yes: str, no: str) -> str:
    winners, others = ([model for model in answers if bool(answers[model]) is side] for side in (True, False))
    if None in answers.values():
        return f"There are too few test words to tell whether {yes}."
    mixed = f"for {listed(winners)}, {yes}; for {listed(others)}, not clearly"
    text = no if not winners else mixed if others else yes
    return f"{text[0].upper()}{text[1:]}."


def _basis(words: int) -> str:
    return counted(words, "test word") + (", so few that the intervals run narrow." if words < _FEW_WORDS else ".")


def _paired(gaps: pd.Series, seed: int) -> Lead:
    return Lead(*metrics.interval(gaps, seed), len(gaps) >= MIN_WORDS)


def _score(value: float, low: float, high: float) -> str:
    return f"{value:.2f}" if pd.isna(low) else f"{value:.2f} [{low:.2f},\N{NO-BREAK SPACE}{high:.2f}]"


def _rows(table: pd.DataFrame) -> Sequence[Any]:
    return list(table.itertuples())
