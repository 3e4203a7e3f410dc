"""These are the metrics that a run can be judged by. `scores.metric_from` computes each."""

from typing import Literal

Metric = Literal["accuracy", "macro_f1", "micro_f1"]
METRIC_NAMES: dict[Metric, str] = {"accuracy": "accuracy", "macro_f1": "macro-F1", "micro_f1": "micro-F1"}
