"""Ranking a learner's own candidates on the validation rows."""

from textverdict.arrays import Floats
from textverdict.evaluation.calibration import calibrate, log_loss
from textverdict.models.contract import Job


def calibrated_loss(logits: Floats, job: Job) -> float:
    """Log loss ranks settings more steadily than accuracy does on a few hundred rows."""
    gold = job.validation_targets
    calibration = calibrate(logits, gold, multilabel=job.multilabel, metric="accuracy")
    return log_loss(calibration.probabilities(logits), gold, job.multilabel)
