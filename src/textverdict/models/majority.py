"""The floor: each label's share of the training examples, whatever the text."""

from pathlib import Path

from textverdict.evaluation.calibration import to_logits
from textverdict.models.contract import Job, Learner, ModelFiles, TrainingRecord
from textverdict.models.settings import Settings


class Majority(Learner[Settings]):
    settings_type = Settings

    def fit(self, job: Job, folder: Path) -> ModelFiles:
        logits = to_logits(job.targets.mean(axis=0), job.multilabel)
        training = TrainingRecord(None, None, len(job.targets))
        return ModelFiles("constant", {"logits": logits.tolist()}, self.settings, training, calibrated=True)
