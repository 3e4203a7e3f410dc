"""A sentence encoder states how its token states become one vector, and which prompt its texts need.

This module reads both from the files that sentence-transformers saves, without that library.
"""

import json
import logging
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from textverdict.errors import UnavailableError
from textverdict.runtime.hub import MODULES, PROMPTS, WEIGHTS, EncoderFiles, read_modules

log = logging.getLogger(__name__)


def _ranks(states: Tensor) -> Tensor:
    return torch.ones_like(states[:, :1]).cumsum(0)


# Each maps one text's (tokens, width) states to (width,).
_MODES: dict[str, Callable[[Tensor], Tensor]] = {
    "cls": lambda states: states[0],
    "max": lambda states: states.amax(0),
    "mean": lambda states: states.mean(0),
    "mean_sqrt_len_tokens": lambda states: states.sum(0) / _ranks(states)[-1].sqrt(),
    "weightedmean": lambda states: (states * _ranks(states)).sum(0) / _ranks(states).sum(),
    "lasttoken": lambda states: states[-1],
}
# Older files have a flag for each mode, in the same order.
_FLAGS = (
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
)
_ACTIVATIONS = {kind.__name__: kind for kind in (nn.Identity, nn.Tanh, nn.ReLU, nn.GELU, nn.SiLU, nn.Sigmoid)}
_E5_NAME = re.compile(r"\be5-(small|base|large)(-v2|-unsupervised)?/?$", re.IGNORECASE)
_E5_CARD = 'Each input text should start with "query: "'


class SentencePooling(nn.Module):
    """This applies an encoder's own pooling modes, and then its dense layers."""

    def __init__(self, files: EncoderFiles, width: int) -> None:
        super().__init__()
        self.modes, self.layers, self.width = ["mean"], nn.ModuleDict(), width
        self.includes_prompt, self._folder = True, files.folder
        try:
            for number, (kind, path) in enumerate(read_modules(files.folder)):
                if kind == "Normalize":
                    self.layers[str(number)] = Normalise()
                elif kind in ("Pooling", "Dense") and not (files.folder / path / "config.json").is_file():
                    log.warning(f"{files.id} lacks {path}/config.json, so its mean token state is used.")
                    self.modes, self.layers, self.width = ["mean"], nn.ModuleDict(), width
                    break
                elif kind == "Pooling":
                    self._read_pooling(_read_config(files.folder / path), width)
                elif kind != "Dropout":
                    self.layers[str(number)] = self._read_layer(kind, files.folder / path)
        except (OSError, ValueError, KeyError, TypeError, RuntimeError, SafetensorError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise UnavailableError(
                f"The pooling of {files.id} cannot be followed ({cause}). Set pooling=mean to go without it."
            ) from error

    @property
    def is_plain_mean(self) -> bool:
        return self.modes == ["mean"] and all(isinstance(layer, Normalise) for layer in self.layers.values())

    def pool_text(self, states: Tensor) -> Tensor:
        """Reduce one text's (tokens, width) states to the vector that the layers read."""
        return torch.cat([_MODES[mode](states) for mode in self.modes])

    def forward(self, vectors: Tensor) -> Tensor:
        for layer in self.layers.values():
            vectors = layer(vectors)
        return vectors

    def save(self, folder: Path) -> None:
        """Save in the layout that was read, because fine-tuning changes the layers."""
        shutil.copyfile(self._folder / MODULES, folder / MODULES)
        for number, (_, path) in enumerate(read_modules(self._folder)):
            if (config := self._folder / path / "config.json").is_file():
                (folder / path).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(config, folder / path / config.name)
            if str(number) in self.layers and (weights := self.layers[str(number)].state_dict()):
                save_file(
                    {name: tensor.cpu() for name, tensor in weights.items()}, folder / path / WEIGHTS[0]
                )

    def _read_pooling(self, config: dict[str, Any], width: int) -> None:
        flagged = [
            mode for mode, flag in zip(_MODES, _FLAGS, strict=True) if config.get(f"pooling_mode_{flag}")
        ]
        modes = config.get("pooling_mode") or flagged or "mean"
        self.modes = [modes] if isinstance(modes, str) else list(modes)
        if unknown := set(self.modes) - set(_MODES):
            raise ValueError(f"the mode {min(unknown)} is not supported")
        self.width, self.includes_prompt = width * len(self.modes), config.get("include_prompt", True)

    def _read_layer(self, kind: str, folder: Path) -> nn.Module:
        """Build a layer with the attribute names that its weights were saved under."""
        layer = nn.Sequential()
        if kind == "LayerNorm":
            layer.add_module("norm", nn.LayerNorm(self.width))
        elif kind == "Dense":
            config = _read_config(folder)
            activation = config.get("activation_function", "Tanh").rpartition(".")[2]
            if activation not in _ACTIVATIONS or config.get("use_residual"):
                raise ValueError(f"the dense layer in {folder.name} is of a kind that is not supported")
            layer.add_module(
                "linear", nn.Linear(self.width, config["out_features"], config.get("bias", True))
            )
            layer.add_module("activation", _ACTIVATIONS[activation]())
            self.width = config["out_features"]
        else:
            raise ValueError(f"the module {kind} is not supported")
        safetensors, pickled = (folder / name for name in WEIGHTS)
        layer.load_state_dict(
            load_file(safetensors) if safetensors.is_file() else torch.load(pickled, "cpu", weights_only=True)
        )
        return layer


class Normalise(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return vectors / (vectors * vectors).sum(1, keepdim=True).sqrt()


def own_prompt(files: EncoderFiles) -> str:
    """Return the words that the encoder expects before a text that is to be classified."""
    try:
        stated = (
            json.loads((files.folder / PROMPTS).read_bytes()) if (files.folder / PROMPTS).is_file() else {}
        )
    except ValueError as error:
        raise UnavailableError(
            f"{files.folder / PROMPTS} is damaged. Copy it again, or set prompt=false."
        ) from error
    prompts = {name.lower(): prompt for name, prompt in (stated.get("prompts") or {}).items()}
    if prompt := prompts.get("classification") or prompts.get(
        (stated.get("default_prompt_name") or "").lower()
    ):
        return str(prompt)
    # E5 asks for its prompt only in its model card, which a copy of the model may lack.
    return "query: " if _E5_CARD in files.card or _E5_NAME.search(files.id) else ""


def _read_config(folder: Path) -> dict[str, Any]:
    config: dict[str, Any] = json.loads((folder / "config.json").read_bytes())
    return config
