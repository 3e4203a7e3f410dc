"""`span` can go on from a saved `span` model, in place of a bare encoder."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from textverdict.data.dataset import Dataset, Opinion
from textverdict.data.readers.labels import label_key
from textverdict.data.readers.reading import listed
from textverdict.errors import InputError
from textverdict.language.polarity import same_polarities
from textverdict.models.contract import ModelFiles, TrainingRecord
from textverdict.models.neural.aspects.opinion_network import OpinionNetwork
from textverdict.models.neural.aspects.span_network import SpanNetwork
from textverdict.models.neural.encoder.network import FOLDER, Encoder
from textverdict.models.neural.export.dequantise import dequantised_encoder
from textverdict.models.settings import Settings
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import EncoderFiles
from textverdict.runtime.model import folder_of, load, manifest_of
from textverdict.runtime.opinion_heads import OpinionHeads, label_columns
from textverdict.runtime.scorer_names import OPINION_SCORER
from textverdict.runtime.scorers import ONNX_FILE, LinearHead
from textverdict.runtime.tags import TAGS
from textverdict.runtime.tokens import EncoderTokenizer
from textverdict.storage.manifest import verify_files


class StartingModel:
    def __init__(self, name: str, hardware: Hardware) -> None:
        self._name, self._model = name, load(name, threads=hardware.threads)
        self._folder, self.manifest = folder_of(self._model), manifest_of(self._model)
        self.files = EncoderFiles(self.manifest.encoder or name, self._folder / FOLDER)
        self.has_opinion_heads = self.manifest.scorer == OPINION_SCORER
        if self.manifest.scorer != "span" and not self.has_opinion_heads:
            raise InputError(
                f"{name} is a {self.manifest.name} model, and training can go on only from a span model, "
                "such as ready:reviews."
            )
        self._has_float_weights = (self.files.folder / "model.safetensors").is_file()
        # Only the ready models are saved with a description of their encoder but not its float weights.
        if not self._has_float_weights and f"{FOLDER}/model.safetensors" in self.manifest.files:
            raise InputError(f"{name} lacks its {FOLDER} folder, which training needs. Copy the whole model.")

    def encoder(self) -> Encoder:
        if self._has_float_weights:
            return Encoder.load(self.files.folder)
        return dequantised_encoder(self.files.folder, self._folder / ONNX_FILE)

    def tokenizer(self) -> EncoderTokenizer:
        return EncoderTokenizer.load(self._folder, self.manifest.config["unknown_piece"])

    def load_heads(self, network: SpanNetwork | OpinionNetwork, labels: Sequence[str]) -> None:
        """Copy the saved heads, if they are of the network's kind. A new label starts from zero."""
        if isinstance(network, OpinionNetwork) != self.has_opinion_heads:
            return
        if isinstance(network, OpinionNetwork):
            network.load_opinion_heads(OpinionHeads.load(self._folder))
        head = self._head_for(labels)
        network.head.load_state_dict(
            {"weight": torch.tensor(head.weights.T), "bias": torch.tensor(head.bias)}
        )

    def copy_untouched(self, labels: Sequence[str], settings: Settings, folder: Path) -> ModelFiles:
        """Write the model as it is, but for answering in `labels`."""
        if unknown := [label for label in labels if label not in self._known(labels)]:
            raise InputError(
                f"{self._name} does not know the labels {listed(unknown)}, so it cannot be scored untouched."
            )
        manifest = self.manifest
        for name in verify_files(self._folder, manifest):
            (folder / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(self._folder / name, folder / name)
        self._head_for(labels).save(folder)
        return ModelFiles(
            manifest.scorer,
            manifest.config,
            settings,
            TrainingRecord(manifest.encoder, None, 0, notes=("It learnt nothing from this data.",)),
            encoder_revision=manifest.encoder_revision,
            licences=manifest.licences,
            optional_files=manifest.optional,
            origin=manifest.origin,
        )

    def with_opinions(self, data: Dataset, labels: Sequence[str]) -> Dataset:
        """Mark the opinions that the model finds in data that marks none, so that it does not forget them.

        That needs labels that the model knows, since it must give each opinion one of them.
        """
        spelt = {old: new for new, old in self._known(labels).items()}
        if data.opinions is not None or not self.manifest.config.get("opinions") or len(spelt) < len(labels):
            return data
        opinions = []
        for marked, prediction in zip(data.aspects, self._model.predict(data.texts), strict=True):
            overlapped = [
                next(((a.start, a.end) for a in marked if a.start < found.end and found.start < a.end), None)
                for found in prediction.aspects or ()
            ]
            opinions.append(
                tuple(
                    Opinion(
                        o.start, o.end, spelt.get(o.label), None if o.aspect is None else overlapped[o.aspect]
                    )
                    for o in prediction.opinions or ()
                )
            )
        return replace(data, opinions=opinions)

    def _head_for(self, labels: Sequence[str]) -> LinearHead:
        head, known = LinearHead.load(self._folder), self._known(labels)
        places = [self.manifest.labels.index(known[label]) if label in known else -1 for label in labels]
        if self.has_opinion_heads:
            columns = label_columns(len(self.manifest.labels), places)
        else:
            columns = np.array([*range(TAGS), *(-1 if place < 0 else TAGS + place for place in places)])
        kept = columns >= 0
        return LinearHead(head.weights[:, columns] * kept, head.bias[columns] * kept)

    def _known(self, labels: Sequence[str]) -> dict[str, str]:
        """Map labels to the model's own that are spelt alike, or that are the same polarity."""
        own = {label_key(label, numeric=False): label for label in self.manifest.labels}
        alike = {label: own[key] for label in labels if (key := label_key(label, numeric=False)) in own}
        return alike | same_polarities(labels, self.manifest.labels)
