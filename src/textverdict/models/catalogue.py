"""Every model by name. A learner's module is imported only when it is used."""

from dataclasses import dataclass
from typing import Any, Literal

from textverdict.data.dataset import Task
from textverdict.errors import InputError
from textverdict.lazy import import_member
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

    @property
    def has_members(self) -> bool:
        return self.learner.startswith("combined.")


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
    Entry("ridge", TEXT, "tfidf", "classical.learners:RidgeRegression",
          "Least squares on labels of -1 and 1."),
    Entry("passive-aggressive", TEXT, "tfidf", "classical.learners:PassiveAggressive",
          "An online learner that moves only on its mistakes."),
    Entry("voting", TEXT, "tfidf", "classical.voting:Voting",
          "The mean score of logistic, linear-svc, naive-bayes, ridge and passive-aggressive."),
    Entry("boosting", TEXT, "tfidf", "classical.boosting:Boosting",
          "Gradient-boosted trees."),
    Entry("automl", TEXT, "tfidf", "combined.learners:AutoMl",
          "A search over each kind of TF-IDF learner, ending in a stack of their best."),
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
    Entry("span", ASPECT, "transformer", "neural.aspects.span:SpanLearner",
          "One pass of an encoder finds a sentence's aspects and rates each."),
    Entry("bert-spc", ASPECT, "transformer", "neural.aspects.networks.bert_spc:BertSpc",
          "An encoder that reads the sentence and the aspect as a pair."),
    Entry("bert4gcn", ASPECT, "transformer", "neural.aspects.networks.bert4gcn:Bert4Gcn",
          "Graph convolutions over the parse, fed and rewired by the encoder's layers."),
    Entry("roberta4gcn", ASPECT, "transformer", "neural.aspects.networks.roberta4gcn:Roberta4Gcn",
          "bert4gcn with RoBERTa as its encoder."),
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


def entry_for(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(
            f"There is no model '{name}'.{suggestion(name, list(CATALOGUE))} The models are "
            f"{', '.join(CATALOGUE)}."
        )
    return CATALOGUE[name]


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
