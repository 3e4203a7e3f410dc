"""`majority` is the floor. It gives each label's share of the training examples, whatever the text."""

from pathlib import Path

from textverdict.evaluation.calibration import to_logits
from textverdict.models.contract import Context, Learner, ModelFiles, Problem, TrainingRecord
from textverdict.models.settings import Settings


class Majority(Learner[Settings]):
    settings_type = Settings

    def fit(self, problem: Problem, context: Context, folder: Path) -> ModelFiles:
        logits = to_logits(problem.targets.mean(axis=0), problem.multilabel)
        training = TrainingRecord(None, None, len(problem.targets))
        return ModelFiles("constant", {"logits": logits.tolist()}, self.settings, training, calibrated=True)
