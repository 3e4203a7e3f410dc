import numpy as np

from textverdict.cache import cache_folder
from textverdict.models.prepared_encoder import PreparedEncoder
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.onnx_encoder import OnnxEncoder


def test_a_text_is_embedded_once_across_runs(tiny_encoder, monkeypatch):
    texts = ["embedded once", "and kept"]
    first = PreparedEncoder(str(tiny_encoder), Hardware(1)).vectors(texts)
    monkeypatch.setattr(OnnxEncoder, "vectors", None)
    again = PreparedEncoder(str(tiny_encoder), Hardware(1))
    assert again.has_embedded([*texts, "never seen"]).tolist() == [True, True, False]
    np.testing.assert_array_equal(again.vectors(texts[::-1]), first[::-1])
    assert again.vectors([]).shape == (0, 32)


def test_a_damaged_cache_is_made_again(tiny_encoder):
    first = PreparedEncoder(str(tiny_encoder), Hardware(1)).vectors(["a text"])
    for path in cache_folder("vectors").iterdir():
        path.write_bytes(b"no database" * 100)
    np.testing.assert_array_equal(PreparedEncoder(str(tiny_encoder), Hardware(1)).vectors(["a text"]), first)
