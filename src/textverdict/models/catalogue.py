"""The catalogue lists every model, with all that other code needs to know of it.

No code outside this file tests for a model's name. A learner's module is imported only when it is used.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from textverdict.data.dataset import Task
from textverdict.errors import InputError
from textverdict.language.polarity import as_polarities
from textverdict.lazy import import_member
from textverdict.models.contract import Learner
from textverdict.models.settings import suggestion
from textverdict.models.spec import Spec, join_spec, split_spec
from textverdict.runtime.ready import PREFIX, ready_for

# `tfidf` and `transformer` are the two sides of the verdict. A `network` has no transformer in it.
Family = Literal["floor", "tfidf", "transformer", "network", "combined"]
TEXT: tuple[Task, ...] = ("text", "multilabel")
ASPECT: tuple[Task, ...] = ("aspect",)


@dataclass(frozen=True)
class Entry:
    name: str
    tasks: tuple[Task, ...]
    family: Family
    learner: str | type[Learner[Any]]  # A string is "module:Class" within textverdict.models.
    summary: str
    _: KW_ONLY
    # With `default`, it joins `compare` unasked: with these settings, if there is time for so many epochs.
    default: bool = False
    default_settings: dict[str, Any] = field(default_factory=dict)
    fewest_epochs: float = 0.0
    # It joins `compare` unasked where labels are few or texts await theirs, and learns from every label.
    for_few_labels: bool = False
    # It cannot win where labels are few, so there it is left out unless named.
    needs_many_labels: bool = False
    # This is a network's claim on the budget, beside the other networks'.
    cost: float = 1.0
    # Its encoder is not trained, so the first fold does the work and the others find it done.
    frozen: bool = False
    # It is made of other models, or learns from one. They are trained first.
    has_members: bool = False
    # It learns from a model of the run, which may be a combined one, and is saved without it.
    has_teacher: bool = False
    # It can be a student.
    takes_probabilities: bool = False
    # It extracts aspects by itself, and does so for the networks that only rate them.
    extracts: bool = False
    # With `--from`, it starts from the earlier model's weights. Any other model is trained afresh.
    warm_starts: bool = False
    # Its attention rewires the parse, which the report draws.
    rewires: bool = False
    # The verdict calls a transformer this.
    title: str = "fine-tuned {encoder} with {name}"

    @property
    def is_neural(self) -> bool:
        return self.family in ("transformer", "network")

    @property
    def refits_quickly(self) -> bool:
        return self.frozen or self.family in ("floor", "tfidf")


# fmt: off
CATALOGUE = {entry.name: entry for entry in (
    Entry("majority", TEXT + ASPECT, "floor", "majority:Majority",
          "Always the commonest label: the floor."),
    Entry("linear-svc", TEXT, "tfidf", "classical.learners:LinearSvc",
          "A linear support vector classifier.", default=True),
    Entry("logistic", TEXT, "tfidf", "classical.learners:Logistic",
          "Logistic regression.", default=True),
    Entry("naive-bayes", TEXT, "tfidf", "classical.learners:NaiveBayes",
          "Multinomial naive Bayes.", default=True),
    Entry("nb-svm", TEXT, "tfidf", "classical.learners:NbSvm",
          "A linear SVC on naive Bayes log-count ratios.", default=True),
    Entry("ridge", TEXT, "tfidf", "classical.learners:RidgeRegression",
          "Least squares on labels of -1 and 1."),
    Entry("passive-aggressive", TEXT, "tfidf", "classical.learners:PassiveAggressive",
          "An online learner that moves only on its mistakes."),
    Entry("voting", TEXT, "tfidf", "classical.voting:Voting",
          "The mean score of logistic, linear-svc, naive-bayes, ridge and passive-aggressive."),
    Entry("boosting", TEXT, "tfidf", "classical.boosting:Boosting",
          "Gradient-boosted trees."),
    Entry("automl", TEXT, "tfidf", "combined.learners:AutoMl",
          "A search over each kind of TF-IDF learner, ending in a stack of their best.", has_members=True),
    Entry("embedding", TEXT, "transformer", "neural.embedding:Embedding",
          "A frozen encoder under a linear head.",
          default=True, cost=0.5, frozen=True, title="frozen {encoder}"),
    Entry("bert", TEXT, "transformer", "neural.fine_tuning:Bert",
          "Any encoder, fine-tuned.",
          default=True, needs_many_labels=True, warm_starts=True, takes_probabilities=True,
          title="fine-tuned {encoder}"),
    Entry("few-shot", TEXT, "transformer", "few_shot.learner:FewShot",
          "A frozen encoder that learns from label names, a few labels and unlabelled texts.",
          for_few_labels=True, cost=1.5, frozen=True, title="few-shot {encoder}"),
    Entry("stack", TEXT, "combined", "combined.learners:Stack",
          "TF-IDF and transformers, weighted together.", default=True, has_members=True),
    Entry("cascade", TEXT, "combined", "combined.learners:Cascade",
          "TF-IDF answers, and asks a transformer only where it is unsure.",
          default=True, has_members=True),
    Entry("static", TEXT, "network", "neural.static:Static",
          "A table of word vectors from an encoder, with a head. It runs on NumPy.",
          cost=0.2, frozen=True, takes_probabilities=True),
    Entry("distilled", TEXT, "combined", "distilled.learner:Distilled",
          "A fast student of the run's best model.", has_members=True, has_teacher=True),
    Entry("aspect-tfidf", ASPECT, "tfidf", "classical.aspect_tfidf:AspectTfidf",
          "Logistic regression on words weighted by their distance from the aspect.", default=True),
    # It is the likeliest aspect model to ship, so it gets the most time.
    Entry("span", ASPECT, "transformer", "neural.aspects.span:SpanLearner",
          "One pass of an encoder extracts a sentence's aspects and rates each.",
          default=True, cost=3.0, extracts=True, warm_starts=True),
    Entry("bert-spc", ASPECT, "transformer", "neural.aspects.networks.bert_spc:BertSpc",
          "An encoder that reads the sentence and the aspect as a pair."),
    Entry("bert4gcn", ASPECT, "transformer", "neural.aspects.networks.bert4gcn:Bert4Gcn",
          "Graph convolutions over the parse, fed and rewired by the encoder's layers.",
          default=True, default_settings={"epochs": 4}, fewest_epochs=2.0, rewires=True),
    Entry("roberta4gcn", ASPECT, "transformer", "neural.aspects.networks.roberta4gcn:Roberta4Gcn",
          "bert4gcn with RoBERTa as its encoder.", rewires=True),
    Entry("lstm", ASPECT, "network", "neural.aspects.networks.lstm:Lstm",
          "An LSTM over the sentence, blind to the aspect."),
    Entry("roberta-mlp", ASPECT, "transformer", "neural.aspects.networks.roberta_mlp:RobertaMlp",
          "A perceptron on RoBERTa's states of the aspect."),
    Entry("memnet", ASPECT, "network", "neural.aspects.networks.memnet:MemNet",
          "Hops of attention from the aspect to the other words' vectors."),
    Entry("ian", ASPECT, "network", "neural.aspects.networks.ian:Ian",
          "LSTMs over the sentence and the aspect, each attending to the other."),
    Entry("aoa", ASPECT, "network", "neural.aspects.networks.aoa:Aoa",
          "Attention over attention, between BiLSTMs of the sentence and the aspect."),
    Entry("aen-bert", ASPECT, "transformer", "neural.aspects.networks.aen_bert:AenBert",
          "Attention layers between the sentence and the aspect, encoded apart."),
    Entry("cdt", ASPECT, "network", "neural.aspects.networks.cdt:Cdt",
          "A BiLSTM, then graph convolutions over the parse."),
    Entry("bert-gcn", ASPECT, "transformer", "neural.aspects.networks.bert_gcn:BertGcn",
          "Graph convolutions over an encoder's tokens (a reconstruction)."),
    Entry("asgcn", ASPECT, "network", "neural.aspects.networks.asgcn:Asgcn",
          "Graph convolutions around the aspect steer attention over a BiLSTM."),
    Entry("asgcn-bert", ASPECT, "transformer", "neural.aspects.networks.asgcn_bert:AsgcnBert",
          "asgcn with an encoder in place of the BiLSTM (a reconstruction)."),
    Entry("rgat", ASPECT, "network", "neural.aspects.networks.rgat:Rgat",
          "Attention over a BiLSTM, by how the parse ties each word to the aspect."),
    Entry("rgat-bert", ASPECT, "transformer", "neural.aspects.networks.rgat_bert:RgatBert",
          "rgat's relation heads over an encoder."),
    Entry("dgedt-bert", ASPECT, "transformer", "neural.aspects.networks.dgedt_bert:DgedtBert",
          "A Transformer and a graph network that exchange states, over an encoder."),
)}
# fmt: on

# These models have a fixed role in the work of others.
FLOOR = Spec("majority")
FROM_NAMES = Spec("few-shot")
USUAL_MEMBERS: dict[Family, Spec] = {"tfidf": Spec("linear-svc"), "transformer": Spec("embedding")}
USUAL_TEACHER = Spec("stack")
# The first is as fast as TF-IDF, and the second twice as fast as the smallest encoder.
STUDENTS = (Spec("static"), Spec("bert").having(layers=3))
AUTOML_MEMBERS = tuple(map(Spec, ("linear-svc", "logistic", "naive-bayes", "nb-svm", "ridge", "boosting")))


def label_checker(task: Task) -> Spec:
    """Return a model so firmly regularised that it learns few of the wrong labels in its training data."""
    return Spec("aspect-tfidf").having(c=3.0) if task == "aspect" else Spec("linear-svc").having(c=0.2)


def default_contenders(task: Task, *, for_few_labels: bool = False) -> list[Spec]:
    entries = (
        entry
        for entry in CATALOGUE.values()
        if (entry.default or (for_few_labels and entry.for_few_labels)) and task in entry.tasks
    )
    return [Spec(entry.name).having(**entry.default_settings) for entry in entries]


def distilled_into(student: Spec) -> Spec:
    return Spec("distilled").having(student=student)


def ready_contenders(task: Task, labels: Sequence[str], language: str | None) -> list[Spec]:
    """Where labels are polarities, the language's ready model takes part as it is, and trained further."""
    name = ready_for(language)
    if task != "aspect" or name is None or as_polarities(labels) is None:
        return []
    return [_untouched(name), Spec("span").having(start_from=name)]


def _untouched(name: str) -> Spec:
    return Spec("span", (("start_from", name), ("untouched", True)), as_typed=name)


def parse_spec(text: str) -> Spec:
    """Read a SPEC, and check its name and settings.

    >>> parse_spec("logistic, C=3").settings
    {'c': 3.0}
    """
    if text.startswith(PREFIX):
        return _untouched(text)
    name, given = split_spec(text)
    entry_for(name)
    settings = learner_type(name).settings_type.parse(given, name) if given else {}
    return Spec(name, tuple(settings.items()), join_spec(name, given))


def entry_for(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(
            f"There is no model '{name}'.{suggestion(name, list(CATALOGUE))} The models are "
            f"{', '.join(CATALOGUE)}."
        )
    return CATALOGUE[name]


def learner_type(name: str) -> type[Learner[Any]]:
    learner = entry_for(name).learner
    return import_member(f"models.{learner}", name) if isinstance(learner, str) else learner


def learner_for(spec: Spec, task: Task | None = None) -> Learner[Any]:
    entry = entry_for(spec.name)
    if task is not None and task not in entry.tasks:
        fitting = ", ".join(other.name for other in CATALOGUE.values() if task in other.tasks)
        raise InputError(f"{spec.name} is not for the {task} task, which this data is. Use one of {fitting}.")
    kind = learner_type(spec.name)
    return kind(kind.settings_type(**spec.settings), spec.name)
