"""The floor: each label's share of the training examples, whatever the text."""

from pathlib import Path

from textverdict.evaluation.calibration import to_logits
from textverdict.models.contract import Fitted, Job, Learner, Training
from textverdict.models.settings import Settings


class Majority(Learner[Settings]):
    settings_type = Settings

    def fit(self, job: Job, folder: Path) -> Fitted:
        logits = to_logits(job.targets.mean(axis=0), job.multilabel)
        training = Training(None, None, len(job.targets))
        return Fitted("constant", {"logits": logits.tolist()}, self.settings, training, calibrated=True)
