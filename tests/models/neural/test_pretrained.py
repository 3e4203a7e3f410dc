"""Encoders are used as their own files describe, and are refused where they cannot be."""

import io
import json
import shutil
import sys

import numpy as np
import pytest
import sentencepiece
import torch
import toy
import transformers
from safetensors.torch import load_file, save_file
from torch.nn import functional

import textverdict as tv
from textverdict.errors import InputError, UnavailableError
from textverdict.models.neural.encoder.network import Encoder, load_for_texts, load_tokenizer
from textverdict.models.neural.encoder.pooling import own_prompt
from textverdict.models.neural.export.graph import export_encoder, write_graph
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.tokens import EncoderTokenizer

TEXTS = ["the soup is awful", "lovely", "the screen is lovely and the soup is awful, and so is the camera"]
DENSE = {
    "linear.weight": torch.linspace(-1, 1, 320).sin().view(10, 32),
    "linear.bias": torch.arange(10.0) / 9,
}


@pytest.fixture
def folder(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "encoder")


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")


def add_modules(folder, pooling, *kinds):
    paths = {kind: f"{number}_{kind}" for number, kind in enumerate(("Pooling", *kinds), 1)}
    listed = [
        {"type": f"sentence_transformers.models.{kind}", "path": path}
        for kind, path in ({"Transformer": ""} | paths).items()
    ]
    write_json(folder / "modules.json", listed)
    write_json(folder / "1_Pooling" / "config.json", pooling)
    if "Dense" in kinds:
        config = {"out_features": 10, "bias": True, "activation_function": "torch.nn.modules.activation.Tanh"}
        write_json(folder / paths["Dense"] / "config.json", config)
        torch.save(DENSE, folder / paths["Dense"] / "pytorch_model.bin")


def dense(vector):
    return functional.linear(vector, *DENSE.values()).tanh()


@pytest.mark.parametrize(
    ("pooling", "kinds", "expected"),
    [
        ({"pooling_mode_mean_tokens": True}, ["Normalize"], lambda s: s.mean(0)),
        ({"pooling_mode_cls_token": True}, ["Normalize"], lambda s: s[0]),
        ({"pooling_mode_cls_token": True}, ["Dense", "Normalize"], lambda s: dense(s[0])),
        ({"pooling_mode": "mean"}, ["Normalize", "Dense"], lambda s: dense(s.mean(0) / s.mean(0).norm())),
        ({"pooling_mode": "mean_sqrt_len_tokens"}, ["Dense"], lambda s: dense(s.sum(0) / len(s) ** 0.5)),
        ({"pooling_mode_weightedmean_tokens": True}, [], lambda s: torch.arange(1.0, len(s) + 1) @ s),
        ({"pooling_mode": ["lasttoken", "max"]}, [], lambda s: torch.cat([s[-1], s.max(0).values])),
    ],
)
def test_torch_and_onnx_pool_as_the_encoders_files_say(folder, tmp_path, pooling, kinds, expected):
    add_modules(folder, pooling, *kinds)
    write_json(folder / "config_sentence_transformers.json", {"prompts": {"classification": "room: "}})
    model = transformers.AutoModel.from_pretrained(folder)
    reference = transformers.AutoTokenizer.from_pretrained(folder)
    states = [model(**reference(f"room: {text}", return_tensors="pt"))[0][0] for text in TEXTS]
    wanted = functional.normalize(torch.stack([expected(each) for each in states])).detach().numpy()

    encoder, tokenizer = load_for_texts(fetch_encoder(str(folder)), "own", prompt=True)
    inputs = tokenizer.texts(TEXTS, 128)
    write_graph(export_encoder(encoder, "own"), tmp_path / "graph.onnx")
    exported = OnnxEncoder(tmp_path / "graph.onnx", 1).vectors(inputs)
    for vectors in (encoder.pool(inputs, "own").detach().numpy(), exported):
        np.testing.assert_allclose(vectors / encoder.vector_width**0.5, wanted, atol=1e-5)


@pytest.mark.parametrize(("name", "pooling"), [("embedding", "own"), ("bert", "auto")])
def test_a_saved_model_keeps_the_dense_layer_and_the_prompt(folder, tmp_path, name, pooling):
    add_modules(folder, {"pooling_mode_cls_token": True}, "Dense", "Normalize")
    folder = folder.rename(tmp_path / "e5-small-v2")
    data = toy.dataset("text")
    spec = toy.quick_spec(name, folder, epochs=2, int8="false", pooling=pooling)
    result = tv.train(data, spec, validation=data, test=data)
    saved = tmp_path / "model"
    result.model.save(saved)

    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(folder / file, saved / "encoder")
    encoder, tokenizer = load_for_texts(fetch_encoder(str(saved / "encoder")), "own", prompt=False)
    inputs = tokenizer.texts([f"query: {text}" for text in TEXTS], 128)
    assert EncoderTokenizer.load(saved, 1).texts(TEXTS, 128) == inputs
    exported = OnnxEncoder(saved / "encoder.onnx", 1).vectors(inputs)
    assert exported.shape == (3, 10)
    np.testing.assert_allclose(exported, encoder.pool(inputs, "own").detach().numpy(), atol=1e-4)
    weights = load_file(saved / "encoder" / "2_Dense" / "model.safetensors")["linear.weight"]
    assert torch.equal(weights, DENSE["linear.weight"]) == (name == "embedding")


@pytest.mark.parametrize(
    ("name", "file", "content", "prompt"),
    [
        ("multilingual-e5-large", "README.md", "", "query: "),
        ("copy", "README.md", '# Each input text should start with "query: " or "passage: ".', "query: "),
        ("multilingual-e5-large-instruct", "README.md", "", ""),
        ("bge", "config_sentence_transformers.json", '{"prompts": {"query": "Search: "}}', ""),
        (
            "x",
            "config_sentence_transformers.json",
            '{"prompts": {"a": "A "}, "default_prompt_name": "a"}',
            "A ",
        ),
    ],
)
def test_the_prompt_comes_from_the_files_or_e5s_name(folder, name, file, content, prompt):
    (folder / file).write_text(content, encoding="utf-8")
    assert own_prompt(fetch_encoder(str(folder.rename(folder.with_name(name))))) == prompt


def test_pooling_that_cannot_be_followed_is_refused_with_a_way_round(folder):
    add_modules(folder, {"pooling_mode": "mean"}, "CNN")
    with pytest.raises(UnavailableError, match=r"module CNN is not supported.*pooling=mean"):
        load_for_texts(fetch_encoder(str(folder)), "own", prompt=True)
    assert load_for_texts(fetch_encoder(str(folder)), "mean", prompt=True)[0].vector_width == 32


@pytest.mark.parametrize("fault", ["renamed", "reshaped"])
def test_weights_that_do_not_fit_are_refused_before_training(folder, fault):
    weights = load_file(folder / "model.safetensors")
    moved = weights.pop("encoder.layer.1.output.dense.weight")
    weights |= {"mlp.wo": moved} if fault == "renamed" else {"encoder.layer.1.output.dense.weight": moved[:3]}
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(
        UnavailableError, match=r"1 of 39 tensors .* encoder\.layer\.1\.output\.dense\.weight"
    ):
        tv.compare(toy.dataset("text", toy.FRAMES), models=[f"bert,encoder={folder}"])


def test_a_missing_pooler_is_no_fault(folder):
    weights = load_file(folder / "model.safetensors")
    save_file({k: v for k, v in weights.items() if "pooler" not in k}, folder / "model.safetensors")
    assert Encoder.load(folder).depth == 2


def sentencepiece_encoder(folder, family, file):
    vocabulary = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(toy.dataset("text", toy.FRAMES).texts),
        model_writer=vocabulary,
        vocab_size=60,
        hard_vocab_limit=False,
        control_symbols=["[CLS]", "[SEP]", "[MASK]"],
        minloglevel=2,
        num_threads=1,
    )
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(family, vocab_size=70, **sizes)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    (folder / file).write_bytes(vocabulary.getvalue())
    return fetch_encoder(str(folder))


@pytest.mark.parametrize(("family", "file"), [("deberta-v2", "spm.model"), ("albert", "spiece.model")])
def test_a_sentencepiece_vocabulary_is_read(tmp_path, monkeypatch, family, file):
    files = sentencepiece_encoder(tmp_path, family, file)
    reference = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / file))
    (tokens,) = load_tokenizer(files).texts(TEXTS[:1], 64)
    assert tokens.ids[1:-1] == reference.encode(TEXTS[0])

    (tmp_path / file).write_bytes(b"cut short")
    with pytest.raises(UnavailableError, match=f"{file} is damaged"):
        load_tokenizer(files)
    monkeypatch.setitem(sys.modules, "sentencepiece", None)
    with pytest.raises(UnavailableError, match="pip install sentencepiece"):
        load_tokenizer(files)


def test_freezing_shared_layers_is_refused(tmp_path):
    encoder = Encoder.load(sentencepiece_encoder(tmp_path, "albert", "spiece.model").folder)
    with pytest.raises(InputError, match="albert encoders share theirs"):
        encoder.freeze(1)
