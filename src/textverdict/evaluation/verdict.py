"""The verdict sets the best transformer against the best TF-IDF model, in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from textverdict.evaluation.intervals import Difference, beats_chance, paired_difference
from textverdict.evaluation.metrics import METRIC_NAMES, Metric
from textverdict.evaluation.recommendation import SPEED_TIE
from textverdict.evaluation.scores import Answers

Outcome = Literal["transformer", "tfidf", "unclear", "not-compared"]
_LABELS_NAMED = 8


@dataclass(frozen=True)
class Verdict:
    """`difference` is the transformer's test score minus TF-IDF's, and `interval` its 95% interval."""

    outcome: Outcome
    difference: float | None
    interval: tuple[float, float] | None
    text: str
    transformer: str | None = None
    tfidf: str | None = None

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Entrant:
    """This is a model as the verdict sees it. Validation has already chosen it."""

    name: str
    title: str  # as it reads inside a sentence: "fine-tuned all-MiniLM-L6-v2"
    test: Answers
    texts_per_second: float
    cut_short: bool = False


def reach_verdict(
    *,
    transformer: Entrant | None,
    tfidf: Entrant | None,
    recommended: Entrant,
    majority: Entrant,
    others: Sequence[Entrant],
    metric: Metric,
    seed: int = 0,
    out_of_fold_score: float | None = None,
) -> Verdict:
    """`others` are the remaining models that validation favoured, such as the best one overall."""
    leaders = [
        entrant for entrant in (transformer, tfidf, *others) if entrant and entrant.name != majority.name
    ]
    sentences = []
    learnt = [entrant.name for entrant in leaders if beats_chance(entrant.test, majority.test, metric, seed)]
    if leaders and not learnt:
        sentences.append(
            "No model clearly beats guessing, or always giving the commonest answer: "
            "the data may be too small, or the labels may not follow from the text."
        )
    outcome: Outcome = "not-compared"
    gap = None
    if transformer and tfidf:
        gap = paired_difference(transformer.test, tfidf.test, metric, seed)
        ahead = transformer if gap.interval[0] > 0 else tfidf
        # Of two models that have learnt nothing, one may still be less far below the floor.
        wins = gap.clear and ahead.name in learnt
        outcome = "unclear" if not wins else "transformer" if ahead is transformer else "tfidf"
        sentences.append(_comparison(transformer, tfidf, gap, metric, wins))
        if transformer.test.seeds > 1:
            sentences.append(
                f"Each score is the mean of {transformer.test.seeds} seeds, "
                "and the interval covers their variation."
            )
    else:
        missing = " or ".join(side for side, e in (("transformer", transformer), ("TF-IDF", tfidf)) if not e)
        sentences.append(f"No {missing} model was trained, so the two were not compared.")
    sentences += [
        f"The budget cut the training of {entrant.name} short, so more time may improve it."
        for entrant in (transformer, tfidf)
        if entrant and entrant.cut_short
    ]
    sentences.append(f"Recommended: {recommended.name}, the cheapest of the models that validated best.")
    if out_of_fold_score is not None:
        sentences.append(
            f"Choosing so within each fold gave {out_of_fold_score:.1%} on its test rows, "
            "which is the score to expect."
        )
    sentences += _disagreement(recommended, leaders, metric, seed) + _never_predicted(recommended)
    return Verdict(
        outcome,
        gap.difference if gap else None,
        gap.interval if gap else None,
        " ".join(sentences),
        transformer.name if transformer else None,
        tfidf.name if tfidf else None,
    )


def _comparison(transformer: Entrant, tfidf: Entrant, gap: Difference, metric: Metric, wins: bool) -> str:
    if not wins:
        low, high = (100 * end for end in gap.interval)
        return (
            f"This data cannot tell {transformer.title} and {tfidf.title} apart: the transformer's "
            f"{METRIC_NAMES[metric]} differs by {100 * gap.difference:+.1f} points "
            f"(95% interval {low:+.1f} to {high:+.1f}), and it is {_price(transformer, tfidf)}."
        )
    sign = 100 if gap.interval[0] > 0 else -100
    winner, loser = (transformer, tfidf) if sign > 0 else (tfidf, transformer)
    low, high = sorted(sign * end for end in gap.interval)
    better = "more accurate" if metric == "accuracy" else f"higher in {METRIC_NAMES[metric]}"
    return (
        f"{winner.title[0].upper()}{winner.title[1:]} is {sign * gap.difference:.1f} points {better} than "
        f"{loser.title} (95% interval {low:.1f} to {high:.1f}) and {_price(winner, loser)}."
    )


def _price(subject: Entrant, other: Entrant) -> str:
    ratio = subject.texts_per_second / other.texts_per_second
    times = max(ratio, 1 / ratio)
    if times < SPEED_TIE:
        return "about as fast to run"
    # Two figures are all that a short timing supports.
    return f"{float(f'{times:.2g}'):,.0f} times {'faster' if ratio > 1 else 'slower'} to run"


def _disagreement(recommended: Entrant, leaders: Sequence[Entrant], metric: Metric, seed: int) -> list[str]:
    rivals = [entrant for entrant in leaders if entrant.name != recommended.name]
    for rival in sorted(rivals, key=lambda entrant: -entrant.test.value(metric)):
        gap = paired_difference(rival.test, recommended.test, metric, seed)
        if gap.interval[0] > 0:
            return [
                f"The test scores disagree with that choice: {rival.name} is clearly ahead there, "
                f"by {100 * gap.difference:.1f} points."
            ]
    return []


def _never_predicted(entrant: Entrant) -> list[str]:
    test = entrant.test
    missed = (test.gold.sum(axis=0) > 0) & (test.predicted.sum(axis=(0, 1)) == 0)
    labels = [f"'{label}'" for label, never in zip(test.labels, missed.tolist(), strict=True) if never]
    if not labels:
        return []
    more = f" and {len(labels) - _LABELS_NAMED} more" if len(labels) > _LABELS_NAMED else ""
    return [f"On the test rows {entrant.name} never predicts {', '.join(labels[:_LABELS_NAMED])}{more}."]
