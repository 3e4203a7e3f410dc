"""A trained network is written as the model folder that ships."""

import random
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

from recipes.ready.low_rank import low_rank_changes
from recipes.ready.reviews import dataset_of
from recipes.ready.sources import dev_sets, training_reviews
from recipes.ready.training import LABELS, MAX_PIECES, Design, Trainer
from textverdict.data.dataset import Columns
from textverdict.data.examples import label_matrix, text_hashes
from textverdict.evaluation.calibration import Calibration, calibrate
from textverdict.models.neural.aspects.ready_files import merge_changes, write_changes, write_encoder
from textverdict.models.neural.export.saving import head_of
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.model import SEEN_FILE, Model, manifest_of, open_model, run, sample_probabilities
from textverdict.runtime.scorer_names import OPINION_SCORER
from textverdict.storage.manifest import CARD, Finder, Manifest, Origin, store_manifest, write_manifest

_SAMPLES_PER_SOURCE = 8


def pack(trainer: Trainer, design: Design, folder: Path) -> None:
    """Replace all of `folder` but its card, whose scores `benchmarks.ready` writes."""
    network, tokenizer, files = trainer.network, trainer.tokenizer, fetch_encoder(design.encoder)
    sources = dict.fromkeys(draw.source for stage in design.stages for draw in stage.draws)
    by_source = [[review for kind in training_reviews(source) for review in kind] for source in sources]
    sampled = [r.text for reviews in by_source for r in random.Random(0).sample(reviews, _SAMPLES_PER_SOURCE)]
    data = dataset_of([review for reviews in by_source for review in reviews])

    card = (folder / CARD).read_bytes()
    shutil.rmtree(folder)
    folder.mkdir()
    if changes := low_rank_changes(network.encoder.model):
        write_changes(folder, changes, tokenizer.texts(sampled, MAX_PIECES))
    else:
        write_encoder(folder, network.encoder, tokenizer, tokenizer.texts(sampled, MAX_PIECES))
    head_of(network.head).save(folder)
    network.opinion_heads().save(folder)
    save_file({"hashes": np.unique(text_hashes(data.texts))}, folder / SEEN_FILE)
    manifest = Manifest(
        spec=f"span,start_from=ready:{design.name},untouched=true",
        task="aspect",
        labels=LABELS,
        seed=0,
        columns=Columns(),
        scorer=OPINION_SCORER,
        config={
            "unknown_piece": tokenizer.unknown,
            "max_pieces": MAX_PIECES,
            "eagerness": design.eagerness,
            "opinions": True,
        },
        calibration=Calibration(False),
        origin=Origin("DMASTE, MAMS and model-written sentences", data.examples, design.language),
        finder=Finder("own"),
        encoder=files.id,
        encoder_revision=files.revision,
        licences=files.licences,
    )
    manifest = write_manifest(folder, manifest)
    (folder / CARD).write_bytes(card)
    with tempfile.TemporaryDirectory() as scratch:
        whole = Path(scratch, "model") if changes else folder
        if changes:
            merge_changes(folder, whole)
        store_manifest(folder, replace(_calibrated(whole), files=manifest.files))


def _calibrated(folder: Path) -> Manifest:
    """Fit the confidences on the dev files of the kinds that were trained on, and on the model as saved."""
    hardware, data = Hardware.choose(), dev_sets()["four kinds"]
    model = open_model(folder, hardware)
    logits, gold = run(model, data.items()).logits, label_matrix(data, LABELS)
    calibration = calibrate(logits, gold, multilabel=False, metric="accuracy")
    manifest = replace(manifest_of(model), calibration=calibration)
    return replace(manifest, samples=sample_probabilities(Model(folder, manifest, hardware)).tolist())
