"""Where a slow model leads and time remains, `compare` tries to teach a fast one what it knows."""

from collections.abc import Iterator

from textverdict.experiment.schedule import Schedule
from textverdict.experiment.scoring import Scoring
from textverdict.models.catalogue import STUDENTS, distilled_into, entry_for
from textverdict.models.spec import Spec

# A student is not tried unless the teacher can answer so many texts for each training text.
_FEWEST_ANSWERS = 2
# A leader this much faster than the run's transformers is a cascade, which no shortened encoder would beat.
_SPEED_OF_AN_ENCODER = 1.5
# A shortened encoder trains on one text in the time that the fastest saved one answers so many.
_TRAINING_COST = 4


def promising_students(schedule: Schedule, tolerance: float | None) -> Iterator[Spec]:
    """Yield the students that could be recommended, if they came close enough to the best."""
    experiment, done = schedule.runner.experiment, schedule.done
    transformers = [contender for contender in done if contender.entry.family == "transformer"]
    if experiment.data.task == "aspect" or experiment.few_labels or not transformers:
        return
    leader = Scoring(experiment, done).recommended(tolerance)
    if not leader.trials[0].trained.training.encoder:
        return
    answers = _FEWEST_ANSWERS * experiment.splits[0].train.examples * schedule.fits
    # The students share the teacher's answers.
    asking = answers / min(contender.texts_per_second for contender in done)
    fastest = max(contender.texts_per_second for contender in transformers)
    for student in STUDENTS:
        is_encoder = entry_for(student.name).family == "transformer"
        if is_encoder and leader.texts_per_second > _SPEED_OF_AN_ENCODER * fastest:
            continue
        if asking + is_encoder * _TRAINING_COST * answers / fastest < schedule.budget.left:
            yield distilled_into(student)
