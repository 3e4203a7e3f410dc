"""Contenders that cannot win are left out, unless the user named them."""

from collections.abc import Iterator

from textverdict.evaluation.recommendation import LEAST_TOLERANCE
from textverdict.experiment.design import FEW_OF_EACH
from textverdict.experiment.schedule import Schedule
from textverdict.experiment.scoring import Scoring
from textverdict.models.catalogue import entry_for
from textverdict.models.spec import Spec

# With fewer, a perfect score may be luck.
_FEWEST_VALIDATED = 500


def hopeless_fine_tuning(schedule: Schedule, tolerance: float | None) -> Iterator[tuple[Spec, str]]:
    """Yield waiting models with the reason to skip them. A frozen encoder stays, for the verdict."""
    experiment = schedule.runner.experiment
    reason = None
    if experiment.few_labels:
        reason = f"fine-tuning seldom wins with up to {FEW_OF_EACH} examples of each label"
    elif _is_unbeatable(schedule, LEAST_TOLERANCE if tolerance is None else tolerance):
        reason = "TF-IDF is within the tolerance of a perfect score, so no slower model would be recommended"
    for spec in schedule.waiting:
        if reason and entry_for(spec.name).needs_many_labels and spec not in schedule.named:
            yield spec, f"{reason}; --model admits it"


def _is_unbeatable(schedule: Schedule, tolerance: float) -> bool:
    experiment = schedule.runner.experiment
    scoring = Scoring(experiment, schedule.done)
    answers = (scoring.validation_answers(c.trials) for c in schedule.done if c.entry.family == "tfidf")
    return any(
        len(each.gold) >= _FEWEST_VALIDATED and each.value(experiment.metric) >= 1 - tolerance
        for each in answers
    )
