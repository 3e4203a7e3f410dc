"""A pretrained encoder, left as it is, is exported once and then serves a whole run."""

import shutil
import tempfile
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

from textverdict.models.contract import Context
from textverdict.models.neural.encoder.network import Pooling, load_for_texts
from textverdict.models.neural.export.graph import export_encoder, require_exportable, write_graph
from textverdict.models.neural.export.quantise import quantise
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training.step import network_outputs
from textverdict.runtime.embedder import Embedder
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.scorers import ONNX_FILE
from textverdict.runtime.tokens import Tokens

# The frozen encoder serves every fold, so its int8 scales come from no fold's texts.
_SAMPLES_FOR_INT8 = (
    "Thanks!",
    "my order #4417 still hasn't come, can someone check?? @support",
    "The council voted on Tuesday to close the bridge for repairs, at a cost of $2.4 million.",
    "I wanted to like this film. The acting is fine and the music lovely, but the plot goes nowhere, "
    "and by the second hour I had stopped caring who did it.",
    "How do I change the PIN on my card?",
    "lol no way that actually happened 😂 see https://example.org/a1b2",
    "Patients who took the drug reported fewer headaches (12% against 19%) over six weeks.",
    "O quarto era limpo, mas o barulho da rua não nos deixou dormir.",
    "Die Lieferung kam schnell, leider fehlte ein Teil. Спасибо за ответ.",
    "房间不大，不过位置很好，服务也周到。",
)


class FrozenEncoder(nn.Module):
    def __init__(self, name: str, machine: Machine, pooling: Pooling = "own", prompt: bool = True) -> None:
        super().__init__()
        self.files, self._machine, self._pooling = fetch_encoder(name), machine, pooling
        torch.manual_seed(0)  # A pooler that the files lack goes unused, but is saved.
        self.encoder, self.tokenizer = load_for_texts(self.files, pooling, prompt=prompt)
        require_exportable(self.encoder, self.files.id)
        self._scratch = tempfile.TemporaryDirectory(prefix="textverdict-", ignore_cleanup_errors=True)
        self._embedders: dict[bool, Embedder] = {}

    @classmethod
    def shared(
        cls, name: str, context: Context, pooling: Pooling = "own", prompt: bool = True
    ) -> "FrozenEncoder":
        """Return the run's one copy of this encoder, with the vectors that it has computed so far."""
        return context.sharing(
            ("frozen", fetch_encoder(name).name, pooling, prompt),
            lambda: cls(name, Machine.of(context.hardware), pooling, prompt),
        )

    def forward(self, texts: Sequence[Tokens]) -> Tensor:
        return self.to(self._machine.device).encoder.pool(texts, self._pooling)

    @cached_property
    def graph(self) -> onnx.ModelProto:
        return export_encoder(self.encoder, self._pooling)

    @cached_property
    def int8_file(self) -> Path:
        path = Path(self._scratch.name, ONNX_FILE)
        samples = self.tokenizer.texts(_SAMPLES_FOR_INT8, self.encoder.reach)
        write_graph(quantise(self.graph, samples, self._machine.threads), path)
        return path

    def embedder(self, *, int8: bool) -> Embedder:
        if int8 not in self._embedders:
            width = self.encoder.vector_width
            self._embedders[int8] = (
                Embedder.from_onnx(self.int8_file, self.tokenizer, self._machine.threads)
                if int8
                else Embedder(self.tokenizer, partial(network_outputs, self, width=width), width)
            )
        return self._embedders[int8]


def export_frozen(name: str, hardware: Hardware, folder: Path, *, int8: bool) -> dict[str, int | None]:
    """Write an encoder's graph and tokenizer into `folder`, and return what else running them takes."""
    machine = Machine.of(hardware)
    with machine.working():
        frozen = FrozenEncoder(name, machine)
        if int8:
            shutil.copyfile(frozen.int8_file, folder / ONNX_FILE)
        else:
            write_graph(frozen.graph, folder / ONNX_FILE)
    frozen.tokenizer.save(folder)
    return {"reach": frozen.encoder.reach, "unknown_piece": frozen.tokenizer.unknown}
