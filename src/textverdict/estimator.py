"""This module wraps any text model as a scikit-learn estimator."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from textverdict.arrays import Floats
from textverdict.data.dataset import Dataset, Item, LabelSet
from textverdict.data.readers.cells import is_missing
from textverdict.errors import InputError
from textverdict.evaluation.metrics import Metric
from textverdict.experiment.fit import fit
from textverdict.models.catalogue import parse_spec
from textverdict.models.spec import join_spec, spell, split_spec
from textverdict.options.training import TrainOptions
from textverdict.runtime.model import manifest_of, probabilities

_SETTING = "model__"


class TextClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """This scikit-learn classifier trains the model that `model` names, such as `"bert,epochs=2"`.

    Labels come back in the form that they were given in. For multilabel data, give a 0/1 matrix or frame, or
    a collection of labels for each text. After `fit`, `model_` is the trained `Model`.

    >>> TextClassifier("logistic").fit(["good soup", "bad soup"], [1, 0]).predict(["so good"]).tolist()
    [1]
    """

    # These have defaults on the class because an estimator pickled by version 0.1.0 lacks them.
    _gives_sets = False
    _named_settings: tuple[str, ...] = ()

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

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One called `model__NAME` is written into the SPEC, as the model's setting NAME.

        >>> TextClassifier("logistic,words=1").set_params(model__c=3).model
        'logistic,words=1,c=3'
        """
        settings = {key.removeprefix(_SETTING): params[key] for key in params if key.startswith(_SETTING)}
        super().set_params(**{key: params[key] for key in params if not key.startswith(_SETTING)})
        if settings:
            name, given = split_spec(self.model)
            self.model = str(parse_spec(join_spec(name, given | {k: spell(v) for k, v in settings.items()})))
            self._named_settings = (*self._named_settings, *settings)
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters. With `deep`, they include each `model__NAME` that `set_params` was given."""
        params: dict[str, Any] = super().get_params(deep)
        if deep and self._named_settings:
            settings = parse_spec(self.model).settings
            params |= {_SETTING + name: settings[name] for name in self._named_settings if name in settings}
        return params

    def fit(self, X: Any, y: Any) -> Self:
        texts, y = _texts(X), y.toarray() if issparse(y) else y
        self._gives_sets = _holds_sets(y)
        labels = np.fromiter(map(tuple, y), dtype=object) if self._gives_sets else np.asarray(y)
        labels = labels.ravel() if labels.shape[1:] == (1,) else labels
        if len(texts) != len(labels):
            raise InputError(
                f"There are {len(texts):,} texts and {len(labels):,} labels. Give one label per text."
            )
        for index, label in enumerate(labels.ravel().tolist()):
            if is_missing(label):
                row = index // (labels.size // len(labels))
                raise InputError(f"The label at index {row} is missing. Leave unlabelled rows out.")
        if self._gives_sets:
            self.classes_ = np.unique([label for row in labels for label in row])
            data = Dataset("multilabel", texts, [tuple(dict.fromkeys(map(_name, row))) for row in labels])
        elif labels.ndim == 2:
            self.classes_ = _matrix_classes(labels, getattr(y, "columns", range(labels.shape[1])))
            names = [tuple(map(_name, self.classes_[row].tolist())) for row in labels.astype(bool)]
            data = Dataset("multilabel", texts, names)
        else:
            self.classes_ = np.unique(labels)
            data = Dataset("text", texts, list(map(_name, labels.tolist())))
        if len(self.classes_) < 2 or not data.labels:
            raise InputError("There is only one label, so there is nothing to tell apart.")
        self.model_ = fit(TrainOptions(data, **self.get_params(deep=False)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        """Return probabilities with the shape (texts, classes), in the order of `classes_`."""
        return self._by_class(self._probabilities(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label for each text, or for multilabel data a row of 0s and 1s or a tuple of labels."""
        by_label = self._probabilities(X)
        decisions = self._by_class(manifest_of(self.model_).calibration.decide(by_label))
        if self._gives_sets:
            return np.fromiter((tuple(self.classes_[row].tolist()) for row in decisions), dtype=object)
        if self.model_.task == "multilabel":
            return decisions.astype(int)
        return np.asarray(self.classes_[decisions.argmax(axis=1)])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy. For multilabel data, that is the share of texts whose whole set is right."""
        if not self._gives_sets:
            return float(super().score(X, y, sample_weight))
        right = [set(given) == set(predicted) for given, predicted in zip(y, self.predict(X), strict=True)]
        return float(np.average(right, weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.classifier_tags.multi_label = True
        tags.input_tags.two_d_array = False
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


def _holds_sets(y: Any) -> bool:
    """Tell a collection of labels for each text from single labels, one column of them, or a 0/1 matrix."""
    if len(getattr(y, "shape", ())) == 2:
        return False
    rows = list(y)
    if not rows or any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
        return False
    widths = set(map(len, rows))
    if len(widths) > 1 or isinstance(rows[0], set | frozenset | LabelSet):
        return True
    return widths != {1} and any(not is_missing(cell) and cell not in (0, 1) for row in rows for cell in row)


def _matrix_classes(matrix: NDArray[Any], columns: Iterable[object]) -> NDArray[Any]:
    classes = np.array(list(columns))
    if not np.isin(matrix, (0, 1)).all():
        raise InputError("A matrix of labels may hold only 0 and 1. Give it a column for each label.")
    if len(set(map(_name, classes.tolist()))) < len(classes):
        raise InputError("Two columns of labels have the same name. Rename one of them.")
    return classes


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
