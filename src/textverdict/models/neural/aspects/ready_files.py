"""A ready model's encoder ships as a compact int8 graph, or as low-rank changes to a public encoder."""

import json
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor

from textverdict.models.neural.encoder.network import FOLDER, Encoder, load_tokenizer
from textverdict.models.neural.export.graph import export_encoder, write_graph
from textverdict.models.neural.export.quantise import quantise
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.ready import CHANGES_FILE
from textverdict.runtime.scorers import ONNX_FILE
from textverdict.runtime.tokens import EncoderTokenizer, Tokens
from textverdict.storage.manifest import CARD, read_manifest, verify_files, write_manifest

# A change to a weight is the product of two tensors, which are named after it with these endings.
UP, DOWN = ".up", ".down"


def write_encoder(
    folder: Path, encoder: Encoder, tokenizer: EncoderTokenizer, samples: Sequence[Tokens]
) -> None:
    """Write no float weights, as training can read the graph's back. `samples` set the int8 scales."""
    graph = quantise(export_encoder(encoder, "none"), samples, threads=1)
    write_graph(graph, folder / ONNX_FILE)
    encoder.model.config.save_pretrained(folder / FOLDER)
    tokenizer.save(folder)


def write_changes(folder: Path, changes: Mapping[str, Tensor], samples: Sequence[Tokens]) -> None:
    halved = {name: tensor.detach().half().contiguous() for name, tensor in changes.items()}
    save_file(halved, folder / CHANGES_FILE, {"samples": json.dumps([tokens.ids for tokens in samples])})


def merge_changes(shipped: Path, folder: Path) -> None:
    """Make a whole model in `folder` from the changes in `shipped` and the encoder that they were made to."""
    manifest = read_manifest(shipped)
    kept = [name for name in verify_files(shipped, manifest) if name != CHANGES_FILE]
    files = fetch_encoder(f"{manifest.encoder}@{manifest.encoder_revision}")
    encoder = Encoder.load(files.folder)
    with safe_open(shipped / CHANGES_FILE, "pt") as changes, torch.no_grad():
        names, samples = set(changes.keys()), list(map(Tokens, json.loads(changes.metadata()["samples"])))
        for name, weight in encoder.model.named_parameters():
            if name + UP in names:
                weight += changes.get_tensor(name + UP).float() @ changes.get_tensor(name + DOWN).float()
    folder.mkdir()
    for name in kept:
        shutil.copyfile(shipped / name, folder / name)
    write_encoder(folder, encoder, load_tokenizer(files), samples)
    write_manifest(folder, manifest)
    shutil.copyfile(shipped / CARD, folder / CARD)
