"""The packed pass against transformers' ordinary one."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import transformers

from textverdict.models.neural.encoder import network as encoder_module
from textverdict.models.neural.encoder.attention import FusedAttention
from textverdict.models.neural.encoder.dropout import dropout
from textverdict.models.neural.encoder.network import Encoder
from textverdict.models.neural.encoder.packed import FAMILIES
from textverdict.models.neural.export.graph import export_encoder, write_graph
from textverdict.models.neural.export.quantise import quantise
from textverdict.runtime.onnx_encoder import OnnxEncoder
from textverdict.runtime.tokens import Tokens

PADDED_FAMILIES = ("mpnet", "modernbert", "deberta-v2")
TEXTS = [
    Tokens([3, 9, 14, 4]),
    Tokens([3, 20, 21, 22, 23, 4, 21, 4], 6),
    Tokens([3, 7, 8, 4]),
    Tokens([3, 4]),
    Tokens([3, 30]),
]


def make(family):
    torch.manual_seed(0)
    sizes = {"hidden_dim": 48} if family == "distilbert" else {"intermediate_size": 48}
    specials = (
        {f"{name}_token_id": 2 for name in ("bos", "eos", "cls", "sep")} if family == "modernbert" else {}
    )
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=40,
        hidden_size=32,
        num_hidden_layers=3,
        num_attention_heads=4,
        pad_token_id=1,
        initializer_range=0.15,
        **sizes,
        **specials,
    )
    return Encoder(transformers.AutoModel.from_config(config, attn_implementation="eager")).eval()


def ordinary(encoder, text):
    segments = {}
    if getattr(encoder.model.config, "type_vocab_size", 0) > 1 and text.second_segment:
        segments["token_type_ids"] = (torch.arange(len(text)) >= text.second_segment).long()[None]
    return encoder.model(
        input_ids=torch.tensor([text.ids]), output_hidden_states=True, output_attentions=True, **segments
    )


def gradients(encoder, states):
    encoder.zero_grad()
    (states * torch.linspace(-1, 2, states.numel()).view_as(states)).sum().backward()
    return {
        name: weights.grad.clone() for name, weights in encoder.named_parameters() if weights.grad is not None
    }


@pytest.fixture(params=["in groups", "all at once"])
def attention(request, monkeypatch):
    """The second is what a GPU runs."""
    if request.param == "all at once":
        monkeypatch.setattr(
            encoder_module,
            "GroupedAttention",
            lambda lengths, *_: FusedAttention(lengths, torch.device("cpu")),
        )


@pytest.mark.parametrize("family", FAMILIES + PADDED_FAMILIES)
def test_outputs_and_gradients_equal_the_ordinary_pass(family, attention):
    encoder = make(family)
    expected = [ordinary(encoder, text) for text in TEXTS]
    encoded = encoder(TEXTS, states_of=[2], attention_of=[2])
    last = torch.cat([output.last_hidden_state[0] for output in expected])
    torch.testing.assert_close(encoded.last, last)
    torch.testing.assert_close(
        encoded.states[2], torch.cat([output.hidden_states[2][0] for output in expected])
    )
    for text, weights, output in zip(TEXTS, encoded.attention[2], expected, strict=True):
        torch.testing.assert_close(weights[: len(text), : len(text)], output.attentions[1][0].mean(0))
    torch.testing.assert_close(
        gradients(encoder, encoded.last), gradients(encoder, last), atol=2e-4, rtol=1e-4
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_skipping_the_last_blocks_other_rows_changes_nothing(family, attention):
    encoder = make(family)
    outputs = [ordinary(encoder, text) for text in TEXTS]
    expected = torch.cat(
        [o.last_hidden_state[:, 0] if family == "distilbert" else o.pooler_output for o in outputs]
    )
    pooled = encoder.pool(TEXTS, "first")
    torch.testing.assert_close(pooled, expected)
    torch.testing.assert_close(gradients(encoder, pooled), gradients(encoder, expected), atol=1e-4, rtol=1e-4)


def test_training_only_the_used_rows_gives_the_same_table():
    def stepped(encoder):
        encoder.pool(TEXTS, "mean")[:, 0].sum().backward()
        torch.optim.SGD(encoder.parameters(), lr=0.1).step()

    whole, narrowed = make("bert"), make("bert")
    stepped(whole)
    with narrowed.training_only(token for text in TEXTS for token in text.ids):
        stepped(narrowed)
    torch.testing.assert_close(narrowed.state_dict(), whole.state_dict())
    assert not torch.equal(
        whole.model.get_input_embeddings().weight, make("bert").model.get_input_embeddings().weight
    )


@pytest.mark.parametrize("family", ["bert", "distilbert", "modernbert"])
def test_frozen_layers_get_no_gradient(family):
    encoder = make(family)
    encoder.freeze(2)
    reached = gradients(encoder, encoder(TEXTS).last)
    assert any(".2." in name for name in reached)
    assert not [name for name in reached if ".0." in name or ".1." in name or "embeddings" in name]


@pytest.mark.parametrize("pooling", ["mean", "first"])
def test_the_filler_of_a_bfloat16_batch_reaches_no_output(pooling):
    encoder = make("roberta")
    with torch.autocast("cpu", torch.bfloat16):
        rough = encoder.pool(TEXTS, pooling).float()
    torch.testing.assert_close(rough, encoder.pool(TEXTS, pooling), atol=0.08, rtol=0)


def test_dropout_keeps_the_mean_and_follows_the_seed():
    torch.manual_seed(1)
    first, second = dropout(torch.ones(401, 251), 0.1, True), dropout(torch.ones(401, 251), 0.1, True)
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.9])
    assert (first == 0).float().mean() == pytest.approx(0.1, abs=0.004)
    assert not torch.equal(first, second)
    torch.manual_seed(1)
    assert torch.equal(dropout(torch.ones(401, 251), 0.1, True), first)


@pytest.mark.parametrize(
    ("family", "pooling"),
    [
        ("bert", "first"),
        ("roberta", "mean"),
        ("distilbert", "first"),
        ("mpnet", "first"),
        *((f, "mean") for f in PADDED_FAMILIES),
    ],
)
def test_onnx_gives_torchs_vectors_at_any_length(family, pooling, tmp_path):
    encoder, random = make(family), np.random.default_rng(0)
    texts = [Tokens(random.integers(3, 40, length).tolist()) for length in (2, 7, 19, 7, 60, 200, 7)]
    expected = encoder.pool(texts, pooling).detach().numpy()
    graph = export_encoder(encoder, pooling)
    write_graph(graph, tmp_path / "float.onnx")
    np.testing.assert_allclose(OnnxEncoder(tmp_path / "float.onnx", 2).vectors(texts), expected, atol=1e-4)

    quantised = quantise(
        graph, [Tokens(random.integers(3, 40, length).tolist()) for length in range(5, 37, 2)], 1
    )
    assert sum(node.op_type == "MatMulInteger" for node in quantised.graph.node) >= 4 * encoder.depth
    onnx.checker.check_model(quantised)
    assert {node.domain for node in quantised.graph.node} == {""}
    write_graph(quantised, tmp_path / "int8.onnx")
    error = OnnxEncoder(tmp_path / "int8.onnx", 2).vectors(texts) - expected
    assert 0 < np.linalg.norm(error) < 0.08 * np.linalg.norm(expected)


@pytest.fixture(params=["first", "mean", "none"])
def int8_file(request, tmp_path):
    write_graph(quantise(export_encoder(make("bert"), request.param), TEXTS, 1), tmp_path / "int8.onnx")
    return tmp_path / "int8.onnx"


def test_a_texts_answer_does_not_depend_on_its_batch(int8_file):
    random, encoder = np.random.default_rng(0), OnnxEncoder(int8_file, 2)
    texts = [Tokens(random.integers(3, 40, length).tolist()) for length in random.choice([3, 8, 70], 30)]
    assert max(map(len, encoder._batches(texts))) > 1
    for text, together in zip(texts, encoder.each(texts, np.asarray), strict=True):
        np.testing.assert_allclose(encoder.each([text], np.asarray)[0], together, atol=1e-5)


def test_onnx_runtime_fuses_every_int8_product(int8_file):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(int8_file.with_name("fused.onnx"))
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    onnxruntime.InferenceSession(int8_file, options)
    operators = {node.op_type for node in onnx.load(options.optimized_model_filepath).graph.node}
    assert "MatMulIntegerToFloat" in operators
    assert not operators & {"MatMulInteger", "SkipLayerNormalization"}
