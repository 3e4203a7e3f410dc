"""Every model by name. A learner's module is imported only when it is used."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Literal

from textverdict.data.dataset import Task
from textverdict.errors import InputError, UnavailableError
from textverdict.models.contract import Learner
from textverdict.models.settings import suggestion
from textverdict.models.spec import Spec

Family = Literal["floor", "tfidf", "transformer", "network", "combined"]
TEXT: tuple[Task, ...] = ("text", "multilabel")
ASPECT: tuple[Task, ...] = ("aspect",)


@dataclass(frozen=True)
class Entry:
    name: str
    tasks: tuple[Task, ...]
    family: Family
    learner: str  # "module:Class", below textverdict.models
    summary: str


# fmt: off
CATALOGUE = {entry.name: entry for entry in (
    Entry("majority", TEXT + ASPECT, "floor", "majority:Majority",
          "Always the commonest label: the floor."),
    Entry("naive-bayes", TEXT, "tfidf", "classical.learners:NaiveBayes",
          "Multinomial naive Bayes."),
    Entry("logistic", TEXT, "tfidf", "classical.learners:Logistic",
          "Logistic regression."),
    Entry("linear-svc", TEXT, "tfidf", "classical.learners:LinearSvc",
          "A linear support vector classifier."),
    Entry("nb-svm", TEXT, "tfidf", "classical.learners:NbSvm",
          "A linear SVC on naive Bayes log-count ratios."),
    Entry("embedding", TEXT, "transformer", "neural.embedding:Embedding",
          "A frozen encoder under a linear head."),
    Entry("bert", TEXT, "transformer", "neural.fine_tuning:Bert",
          "Any encoder, fine-tuned."),
    Entry("stack", TEXT, "combined", "combined.learners:Stack",
          "TF-IDF and transformers, weighted together."),
    Entry("cascade", TEXT, "combined", "combined.learners:Cascade",
          "TF-IDF answers, and asks a transformer only where it is unsure."),
    Entry("aspect-tfidf", ASPECT, "tfidf", "classical.aspect_tfidf:AspectTfidf",
          "Logistic regression on words weighted by their distance from the aspect."),
    Entry("bert-spc", ASPECT, "transformer", "neural.architectures.bert_spc:BertSpc",
          "An encoder that reads the sentence and the aspect as a pair."),
    Entry("bert4gcn", ASPECT, "transformer", "neural.architectures.bert4gcn:Bert4Gcn",
          "Graph convolutions over the parse, fed and rewired by the encoder's layers."),
)}
# fmt: on


def entry_for(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(
            f"There is no model '{name}'.{suggestion(name, list(CATALOGUE))} The models are "
            f"{', '.join(CATALOGUE)}."
        )
    return CATALOGUE[name]


def import_member(path: str, purpose: str) -> Any:
    """`module:Name` below textverdict. A missing library is reported with the extra that brings it."""
    module, name = path.split(":")
    try:
        return getattr(import_module(f"textverdict.{module}"), name)
    except ModuleNotFoundError as error:
        raise UnavailableError(
            f"{purpose} needs {error.name}, which is not installed. "
            'Install textverdict with its neural extra: pip install ".[neural]" in its folder.'
        ) from error


def learner_type(name: str) -> type[Learner[Any]]:
    found: type[Learner[Any]] = import_member(f"models.{entry_for(name).learner}", name)
    return found


def learner_for(spec: Spec, task: Task | None = None) -> Learner[Any]:
    entry = entry_for(spec.name)
    if task is not None and task not in entry.tasks:
        fitting = ", ".join(other.name for other in CATALOGUE.values() if task in other.tasks)
        raise InputError(f"{spec.name} is not for the {task} task, which this data is. Use one of {fitting}.")
    kind = learner_type(spec.name)
    return kind(kind.settings_type.parse(dict(spec.given), spec.name))
