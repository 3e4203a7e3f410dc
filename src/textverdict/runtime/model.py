"""A trained model is a folder of data files, run by the scorer that its manifest names."""

import logging
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import numpy as np
from safetensors.numpy import load_file

from textverdict.arrays import Flags, Floats
from textverdict.data.dataset import Aspect, Item, Task
from textverdict.data.examples import text_hashes
from textverdict.errors import InputError
from textverdict.evaluation.scores import Scores
from textverdict.lazy import import_member
from textverdict.runtime.allocator import return_freed_memory
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.inputs import as_items
from textverdict.runtime.label_predictions import gather_aspects, label_predictions
from textverdict.runtime.opinion_predictions import opinion_predictions
from textverdict.runtime.prediction import Prediction
from textverdict.runtime.ready import PREFIX, ready_folder
from textverdict.runtime.scorer_names import EXTRACTORS, SCORERS
from textverdict.runtime.scorers import Extraction, Extractor, Output, Scorer
from textverdict.storage.card import model_card
from textverdict.storage.manifest import (
    CARD,
    MANIFEST,
    Finder,
    Manifest,
    files_of_model,
    read_manifest,
    store_manifest,
    verify_files,
)
from textverdict.storage.output import claim, recover, remove

MODEL_FOLDER = "model"  # This lies inside the output of compare.
EXTRACTOR_FOLDER = "finder"
SEEN_FILE = "training-hashes.safetensors"
_PROBE_ITEMS = (
    Item("The screen is lovely, but it arrived late.", (Aspect(4, 10),)),
    Item("Service was slow and nobody said sorry.", (Aspect(0, 7),)),
)
_DRIFT_TO_WARN = 0.02
_SCORING_BATCH, _EXTRACTION_BATCH = 4096, 256

log = logging.getLogger(__name__)


class Model:
    """A model predicts labels for texts. Get one from `textverdict.load`, `train` or `compare`."""

    # This parser, if set, replaces the one that the model was saved with.
    _parser: str | None = None

    def __init__(self, folder: Path, manifest: Manifest, hardware: Hardware) -> None:
        self._folder, self._manifest, self._hardware = folder, manifest, hardware

    def __repr__(self) -> str:
        return f"Model({self.spec!r}, task={self.task!r}, labels={len(self.labels)})"

    @property
    def spec(self) -> str:
        return self._manifest.spec

    @property
    def task(self) -> Task:
        return self._manifest.task

    @property
    def labels(self) -> tuple[str, ...]:
        return self._manifest.labels

    def predict(self, inputs: Iterable[Any], *, explain: bool = False) -> list[Prediction]:
        """Return one prediction for each input, in order.

        An input is a text, `{"text": ..., "aspects": [...]}`, or a record with the columns that the model was
        trained from. `inputs` may also be a pandas or Polars frame with those columns. An aspect model
        extracts the aspects of an input that names none. `explain` adds the words that mattered most.

        >>> from textverdict import TextClassifier
        >>> model = TextClassifier().fit(["good soup", "bad soup"], ["good", "bad"]).model_
        >>> [prediction.label for prediction in model.predict(["so good", "so bad", None])]
        ['good', 'bad', None]
        """
        given = as_items(inputs, self.task, self._manifest.columns)
        items = [item if item.text and not item.text.isspace() else None for item in given]
        asked = [item for item in items if item is not None]
        predictions = (
            self._rate_aspects(asked)
            if self.task == "aspect"
            else label_predictions(self._manifest, run(self, asked))
        )
        if explain:
            from textverdict.runtime.explaining import explained

            explain_one = partial(explained, self._scorer, self._manifest.calibration)
            predictions = list(map(explain_one, (item.text for item in asked), predictions))
        answers = iter(predictions)
        return [Prediction() if item is None else next(answers) for item in items]

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the model to a folder. A different model there is replaced only with `overwrite`."""
        with claim(Path(path)) as output:
            if output.written_files() and not overwrite:
                if (output.path / MANIFEST).exists() and read_manifest(output.path) == self._manifest:
                    return
                raise InputError(
                    f"{path} holds another model or run. Pass overwrite=True, or choose another path."
                )
            with output.staging() as draft:
                export(self, draft)
            remove(output.work)

    def __getstate__(self) -> dict[str, Any]:
        """Put the model's files in the pickle, since the folder may be gone when it is unpickled."""
        names = verify_files(self._folder, self._manifest) + [CARD] * (self._folder / CARD).is_file()
        files = {name: (self._folder / name).read_bytes() for name in names}
        return {
            "manifest": self._manifest,
            "hardware": self._hardware,
            "parser": self._parser,
            "files": files,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._manifest, self._hardware, self._parser = state["manifest"], state["hardware"], state["parser"]
        self._folder = _temporary_folder(self)
        for name, content in state["files"].items():
            (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self._folder / name).write_bytes(content)

    @cached_property
    def _scorer(self) -> Scorer:
        config = self._manifest.config | ({"other_parser": self._parser} if self._parser else {})
        return cast(Scorer, self._open(SCORERS.get(self._manifest.scorer), self._folder, config))

    @cached_property
    def _extractor(self) -> Extractor:
        finder = self._manifest.finder
        assert finder is not None, "every aspect model that reaches a user has an extractor"
        if finder.kind == "own":
            return cast(Extractor, self._scorer)
        return cast(
            Extractor,
            self._open(EXTRACTORS.get(finder.kind), self._folder / EXTRACTOR_FOLDER, finder.config),
        )

    def _open(self, member: str | None, folder: Path, config: dict[str, Any]) -> object:
        if member is None:
            raise InputError(
                f"{self._folder} was saved by a newer textverdict, with a new kind of model. Upgrade."
            )
        return import_member(member, f"Running {self._manifest.name}")(folder, config, self._hardware)

    def _rate_aspects(self, items: Sequence[Item]) -> list[Prediction]:
        given = iter(label_predictions(self._manifest, run(self, [item for item in items if item.aspects])))
        found = self._extract_and_rate([item.text for item in items if item.aspects is None])
        predictions = [next(found) if item.aspects is None else gather_aspects(item, given) for item in items]
        if finds_opinions(self):
            named = [(item.text, p) for item, p in zip(items, predictions, strict=True) if p.opinions is None]
            batches = extract_aspects(self, [text for text, _ in named])
            opinions = (each for _, extraction in batches for each in extraction.opinions or ())
            for (text, prediction), each in zip(named, opinions, strict=True):
                prediction.opinions = opinion_predictions(text, each, prediction.aspects or (), self.labels)
        return predictions

    def _extract_and_rate(self, texts: Sequence[str]) -> Iterator[Prediction]:
        for items, found in extract_aspects(self, texts):
            answers = iter(label_predictions(self._manifest, found.rated or run(self, items)))
            for row, item in enumerate(items):
                prediction = gather_aspects(item, answers)
                if found.opinions is not None:
                    prediction.opinions = opinion_predictions(
                        item.text, found.opinions[row], prediction.aspects or (), self.labels
                    )
                yield prediction


def load(
    path: str | os.PathLike[str],
    *,
    threads: int | None = None,
    device: str = "auto",
    parser: str | None = None,
) -> Model:
    """Open a model folder, or the output of `compare`, without using the network or running its files.

    `ready:reviews` and `ready:reviews-multilingual` name the ready models. The second fetches its encoder
    when it is first used.

    `parser` names a spaCy pipeline for a graph model to use in place of its own.

    >>> from textverdict import TextClassifier
    >>> model = TextClassifier().fit(["good soup", "bad soup"], ["good", "bad"]).model_
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(folder)
    ...     load(folder).labels
    ('bad', 'good')
    """
    if str(path).startswith(PREFIX):
        folder = ready_folder(str(path))
    else:
        recover(folder := Path(path))
    return _prepared(open_model(folder, Hardware.choose(threads, device)), parser, path)


# What follows is for textverdict's own use. These are functions so that the public class stays small.


def as_model(
    given: Model | str | os.PathLike[str], threads: int | None, device: str, parser: str | None
) -> Model:
    """Load a folder or accept an open model, which is copied if it must run with other settings."""
    if not isinstance(given, Model):
        return load(given, threads=threads, device=device, parser=parser)
    if (threads, device, parser) == (None, "auto", None):
        return given
    copy = detached(given)
    copy._hardware = Hardware.choose(threads, device)
    return _prepared(copy, parser or given._parser, given)


def _prepared(model: Model, parser: str | None, path: object) -> Model:
    """Set the model's parser, and warn if it no longer gives the answers that it was saved with."""
    if parser and not model._manifest.config.get("parser"):
        raise InputError(f"{path} uses no parser. Leave out --parser.")
    model._parser = parser
    if model._hardware.device.startswith("cuda") and not runs_on_torch(model):
        log.warning(
            f"--device {model._hardware.device} has no effect: "
            f"a saved {model._manifest.name} model runs on the CPU."
        )
    drift = float(np.abs(sample_probabilities(model) - model._manifest.samples).max())
    if not drift <= _DRIFT_TO_WARN:
        log.warning(
            f"{path} gives probabilities up to {drift:.2f} away from those it gave when it was saved. "
            f"{'That parser' if parser else 'This CPU or library version'} computes differently; "
            "check the model with evaluate."
        )
    return model


def open_model(folder: Path, hardware: Hardware) -> Model:
    """Open a model and verify its files. Its scorer is loaded only when first needed."""
    if not (folder / MANIFEST).exists() and (folder / MODEL_FOLDER / MANIFEST).exists():
        folder = folder / MODEL_FOLDER
    manifest = read_manifest(folder)
    verify_files(folder, manifest)
    return Model(folder.absolute(), manifest, hardware)


def folder_of(model: Model) -> Path:
    return model._folder


def files_of(model: Model) -> list[Path]:
    return files_of_model(model._folder)


def manifest_of(model: Model) -> Manifest:
    return model._manifest


def hardware_of(model: Model) -> Hardware:
    return model._hardware


def runs_on_torch(model: Model) -> bool:
    """Say whether the model needs torch to run. Only such a model can use a GPU."""
    return model._manifest.scorer == "aspect-network"


def run(model: Model, items: Sequence[Item]) -> Output:
    parts = [
        model._scorer.score(items[start : start + _SCORING_BATCH])
        for start in range(0, len(items), _SCORING_BATCH)
    ]
    output = Output.joined(parts or [Output.whole(np.zeros((0, len(model.labels))))])
    if (held_out := model._manifest.familiarity) is None or output.familiarity is not None:
        return output
    return replace(output, familiarity=held_out.of(output.signs))


def extract_aspects(model: Model, texts: Sequence[str]) -> Iterator[tuple[list[Item], Extraction]]:
    """Yield batches of texts with their extracted aspects. Logits come along only if they are the model's."""
    for start in range(0, len(texts), _EXTRACTION_BATCH):
        batch = texts[start : start + _EXTRACTION_BATCH]
        found = model._extractor.find(batch)
        items = [
            Item(text, tuple(Aspect(*span) for span in spans))
            for text, spans in zip(batch, found.spans, strict=True)
        ]
        yield items, found if model._manifest.finder == Finder("own") else replace(found, rated=None)


def finds_opinions(model: Model) -> bool:
    finder = model._manifest.finder
    config = finder.config if finder and finder.kind != "own" else model._manifest.config
    return bool(config.get("opinions"))


def on_hardware(model: Model, threads: int | None) -> Model:
    """Fit a model that came from another machine to this machine's cores."""
    model._hardware = Hardware.choose(threads, model._hardware.device)
    return model


def scorer_of(model: Model) -> Scorer:
    return model._scorer


def probabilities(model: Model, items: Sequence[Item]) -> Floats:
    """Return the calibrated probabilities, with the shape (examples, labels)."""
    return model._manifest.calibration.probabilities(run(model, items).logits)


def sample_probabilities(model: Model) -> Floats:
    aspects = model.task == "aspect"
    return probabilities(model, [sample if aspects else Item(sample.text) for sample in _PROBE_ITEMS])


def was_trained_on(model: Model, texts: Sequence[str]) -> Flags:
    return np.isin(text_hashes(texts), load_file(model._folder / SEEN_FILE)["hashes"])


def had_a_label(model: Model, texts: Sequence[str]) -> Flags:
    """Mark the texts that were labelled in the model's data, whether they trained it or were held out."""
    return np.isin(text_hashes(texts), np.concatenate([*load_file(model._folder / SEEN_FILE).values()]))


def unload(model: Model) -> None:
    """Free the scorer's memory. It is loaded again when next needed."""
    for part in ("_scorer", "_extractor"):
        vars(model).pop(part, None)
    return_freed_memory()


def copy_files(model: Model, target: Path, *, link: bool = False) -> None:
    """Copy the model to `target`. With `link`, the copies are hard links where the disk allows."""
    for name in verify_files(model._folder, model._manifest):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        with suppress(OSError):
            if link:
                os.link(model._folder / name, target / name)
                continue
        shutil.copyfile(model._folder / name, target / name)
    store_manifest(target, model._manifest)


def export(model: Model, target: Path, scores: Scores | None = None, notes: Sequence[str] = ()) -> None:
    """Copy the model's files and its card to `target`. The card is rewritten if test `scores` are given."""
    copy_files(model, target)
    if scores is None and (model._folder / CARD).is_file():
        shutil.copyfile(model._folder / CARD, target / CARD)
    else:
        (target / CARD).write_text(model_card(model._manifest, scores, notes), "utf-8", "backslashreplace")


def detached(model: Model) -> Model:
    """Copy the model to a temporary folder that is deleted along with the returned object."""
    copy = Model(model._folder, model._manifest, model._hardware)
    copy._folder = _temporary_folder(copy)
    export(model, copy._folder)
    return copy


def _temporary_folder(model: Model) -> Path:
    folder = Path(tempfile.mkdtemp(prefix="textverdict-"))
    weakref.finalize(model, shutil.rmtree, folder, ignore_errors=True)
    return folder
