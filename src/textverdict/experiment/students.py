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


def promising_students(schedule: Schedule, tolerance: float | None) -> Iterator[Spec]:
    """Yield the students that could be recommended, if they came close enough to the best."""
    experiment, done = schedule.runner.experiment, schedule.done
    transformers = [contender for contender in done if contender.entry.family == "transformer"]
    if experiment.data.task == "aspect" or experiment.few_labels or not transformers:
        return
    leader = Scoring(experiment, done).recommended(tolerance)
    if not leader.trials[0].trained.training.encoder:
        return
    asking = _FEWEST_ANSWERS * experiment.splits[0].train.examples / min(c.texts_per_second for c in done)
    # Asking takes half of a student's time.
    needed = 2 * asking * schedule.fits
    for student in STUDENTS:
        if entry_for(student.name).family == "transformer":
            if leader.texts_per_second > _SPEED_OF_AN_ENCODER * max(c.texts_per_second for c in transformers):
                return
            needed += _FEWEST_ANSWERS * max(contender.seconds for contender in transformers)
        if needed < schedule.budget.left:
            yield distilled_into(student)
