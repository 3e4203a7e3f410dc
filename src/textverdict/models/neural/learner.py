"""Every learner that runs on torch shares this base."""

from typing import TypeVar

from textverdict.models.contract import Learner
from textverdict.models.neural.encoder.network import Encoder, require_encoder
from textverdict.models.neural.machine import Machine
from textverdict.models.settings import Settings
from textverdict.runtime.hardware import Hardware

S = TypeVar("S", bound=Settings)


class NeuralLearner(Learner[S]):
    def check(self, hardware: Hardware) -> None:
        machine = Machine.of(hardware)
        if encoder := getattr(self.settings, "encoder", None):
            with machine.working():
                # Only loading the weights shows whether they fit the architecture.
                Encoder.load(require_encoder(encoder).folder)

    def device(self, hardware: Hardware) -> str:
        return Machine.of(hardware).device.type
