"""Do you need BERT, or will TF-IDF do? Train both on your own file, and get a verdict and a model.

Names are imported when first used, so that the command starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from textverdict.version import __version__

if TYPE_CHECKING:
    from textverdict.api import compare, demo, evaluate, export, inspect, opinions, predict, read, train
    from textverdict.clock import Progress
    from textverdict.data.dataset import Dataset
    from textverdict.errors import InputError
    from textverdict.estimator import TextClassifier
    from textverdict.runtime.model import Model, load
    from textverdict.runtime.prediction import Prediction
    from textverdict.server import label, serve

__all__ = [
    "Dataset",
    "InputError",
    "Model",
    "Prediction",
    "Progress",
    "TextClassifier",
    "__version__",
    "compare",
    "demo",
    "evaluate",
    "export",
    "inspect",
    "label",
    "load",
    "opinions",
    "predict",
    "read",
    "serve",
    "train",
]

_HOMES = {
    "Dataset": "data.dataset",
    "InputError": "errors",
    "Model": "runtime.model",
    "Prediction": "runtime.prediction",
    "Progress": "clock",
    "TextClassifier": "estimator",
    "label": "server",
    "load": "runtime.model",
    "serve": "server",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'textverdict' has no attribute '{name}'")
    return getattr(import_module(f"textverdict.{_HOMES.get(name, 'api')}"), name)


def __dir__() -> list[str]:
    return __all__
