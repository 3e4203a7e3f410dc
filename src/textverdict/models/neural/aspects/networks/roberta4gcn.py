"""RoBERTa4GCN (Xiao et al., EMNLP 2021) is BERT4GCN with RoBERTa as its encoder.

This is a reconstruction, because the authors' code does not configure it. It takes roberta-base with its
own pair format, lower-cased text and a space before every word, and changes no other setting.
"""

from dataclasses import dataclass

from textverdict.models.neural.aspects.learner import AspectLearner
from textverdict.models.neural.aspects.networks.bert4gcn import Bert4GcnNetwork, Bert4GcnSettings
from textverdict.models.neural.aspects.settings import ROBERTA


@dataclass(frozen=True)
class Roberta4GcnSettings(Bert4GcnSettings):
    encoder: str | None = ROBERTA


class Roberta4Gcn(AspectLearner[Roberta4GcnSettings]):
    settings_type = Roberta4GcnSettings
    network_type = Bert4GcnNetwork
