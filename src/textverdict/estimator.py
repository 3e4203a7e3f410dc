"""This module wraps any text model as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from textverdict.arrays import Floats
from textverdict.data.dataset import Dataset, Item
from textverdict.errors import InputError
from textverdict.evaluation.metrics import Metric
from textverdict.experiment.fit import fit
from textverdict.options.training import TrainOptions
from textverdict.runtime.model import manifest_of, probabilities


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """This scikit-learn classifier trains the model that `model` names, such as `"bert,epochs=2"`.

    Labels come back in the type that they were given in. For sets of labels, give a 0/1 matrix. After `fit`,
    `model_` is the trained `Model`.

    >>> TextClassifier("logistic").fit(["good soup", "bad soup"], [1, 0]).predict(["so good"]).tolist()
    [1]
    """

    def __init__(
        self,
        model: str = "linear-svc",
        *,
        budget: str | float | None = None,
        metric: Metric | None = None,
        seed: int = 0,
        threads: int | None = None,
        device: str = "auto",
    ) -> None:
        self.model, self.budget, self.metric = model, budget, metric
        self.seed, self.threads, self.device = seed, threads, device

    def fit(self, X: Any, y: Any) -> Self:
        texts, labels = _texts(X), np.asarray(y)
        labels = labels.ravel() if labels.shape[1:] == (1,) else labels
        if len(texts) != len(labels):
            raise InputError(
                f"There are {len(texts):,} texts and {len(labels):,} labels. Give one label per text."
            )
        if missing := [
            row for row, label in enumerate(labels.ravel().tolist()) if label is None or label != label
        ]:
            raise InputError(f"The label at index {missing[0]} is missing. Leave unlabelled rows out.")
        if labels.ndim == 2:
            self.classes_ = np.arange(labels.shape[1])
            data = Dataset("multilabel", texts, [tuple(map(str, np.flatnonzero(row))) for row in labels])
        else:
            self.classes_ = np.unique(labels)
            data = Dataset("text", texts, list(map(_name, labels.tolist())))
        if len(self.classes_) < 2 or not data.labels:
            raise InputError("There is only one label, so there is nothing to tell apart.")
        self.model_ = fit(TrainOptions(data, **self.get_params()))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities with the shape (texts, classes), in the order of `classes_`."""
        return self._by_class(self._probabilities(X))

    def predict(self, X: Any) -> NDArray[Any]:
        by_label = self._probabilities(X)
        decisions = self._by_class(manifest_of(self.model_).calibration.decide(by_label))
        return (
            decisions.astype(int)
            if self.model_.task == "multilabel"
            else self.classes_[decisions.argmax(axis=1)]
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array, tags.classifier_tags.multi_label = (
            True,
            False,
            True,
        )
        return tags

    def _probabilities(self, X: Any) -> Floats:
        check_is_fitted(self)
        return probabilities(self.model_, [Item(text) for text in _texts(X)])

    def _by_class(self, by_label: NDArray[Any]) -> NDArray[Any]:
        """Reorder columns from the model's labels to `classes_`, with zeros for a label that it never saw."""
        place = {_name(label): index for index, label in enumerate(self.classes_.tolist())}
        ordered = np.zeros((len(by_label), len(place)), dtype=by_label.dtype)
        ordered[:, [place[label] for label in self.model_.labels]] = by_label
        return ordered


def _name(label: object) -> str:
    return str(int(label) if isinstance(label, float) and label.is_integer() else label)


def _texts(column: Any) -> list[str]:
    cells = np.asarray(column, dtype=object)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        raise InputError(f"Give a list or one column of texts. This has the shape {cells.shape}.")
    texts = cells.ravel().tolist()
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f"The text at index {row} is {text!r}, not a string. Fill in or leave out such rows."
            )
    return list(texts)
