"""A frozen encoder is exported once, into the cache. From then on it embeds texts without torch."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from filelock import FileLock

from textverdict.arrays import Flags, Floats
from textverdict.cache import cache_folder
from textverdict.lazy import import_member
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import EncoderFiles, fetch_encoder
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.scorers import ONNX_FILE
from textverdict.runtime.tokens import TOKENIZER, EncoderTokenizer
from textverdict.runtime.vector_cache import VectorCache
from textverdict.storage.manifest import hash_file
from textverdict.storage.output import whole_file
from textverdict.version import __version__

_FACTS = "facts.json"


class PreparedEncoder:
    def __init__(self, name: str, hardware: Hardware, max_pieces: int = 256, int8: bool = True) -> None:
        self.files = fetch_encoder(name)
        folder = _exported(self.files, hardware, int8)
        facts = json.loads((folder / _FACTS).read_bytes())
        self.limit: int = min(max_pieces, facts["reach"])
        self.tokenizer = EncoderTokenizer.load(folder, facts["unknown_piece"])
        self._graph = folder / ONNX_FILE
        encoder = OnnxEncoder(self._graph, hardware.threads)
        self.width = encoder.width
        self._cache = VectorCache(self._graph, encoder.vectors)

    def vectors(self, texts: Sequence[str]) -> Floats:
        """Return an array of the shape (texts, width). Vectors are kept on disk, so each is computed once."""
        return self._cache(self.tokenizer.texts(texts, self.limit)).reshape(len(texts), self.width)

    def has_embedded(self, texts: Sequence[str]) -> Flags:
        known = self._cache.known(self.tokenizer.texts(texts, self.limit))
        return np.array([vector is not None for vector in known], dtype=bool)

    def save(self, folder: Path) -> None:
        shutil.copyfile(self._graph, folder / ONNX_FILE)
        self.tokenizer.save(folder)


def _exported(files: EncoderFiles, hardware: Hardware, int8: bool) -> Path:
    # A hub encoder's name holds its commit, whereas the files in a folder may have changed.
    local = () if files.revision else sorted(path for path in files.folder.rglob("*") if path.is_file())
    identity = ([hash_file(path) for path in local] or files.name, int8, __version__)
    folder = cache_folder("encoders") / hashlib.sha256(ascii(identity).encode()).hexdigest()[:24]
    with FileLock(folder.with_suffix(".lock")):
        # The facts are written last, so an export that was killed is done again.
        if not all((folder / name).exists() for name in (_FACTS, ONNX_FILE, TOKENIZER)):
            folder.mkdir(exist_ok=True)
            export = import_member("models.neural.export.frozen:export_frozen", "Preparing an encoder")
            facts = export(files.name, hardware, folder, int8=int8)
            with whole_file(folder / _FACTS) as draft:
                draft.write_text(json.dumps(facts), encoding="ascii")
    return folder
