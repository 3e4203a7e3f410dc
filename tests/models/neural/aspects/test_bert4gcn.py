import pytest
import torch
from models.neural.aspects.building import SENTENCES, build
from torch import tensor

from textverdict.errors import InputError
from textverdict.models.neural.aspects.networks.bert4gcn import (
    Convolution,
    gather_neighbours,
    stage_graph,
    word_attention,
)

CHAIN = tensor([[[1.0, 1, 0], [1, 1, 1], [0, 1, 1]]])
ATTENTION = tensor([[[0.30, 0.005, 0.25], [0.10, 0.01, 0.20], [0.02, 0.005, 0.009]]])
GRAPH = tensor([[[1.0, 0, 1], [1, 0, 1], [0, 0, 0]]])
both_presets = pytest.mark.parametrize("preset", ["released", "published"])


def with_weights_of(network, other):
    network.load_state_dict({name: other.state_dict()[name] for name in network.state_dict()})
    return network


def test_attention_adds_and_prunes_arcs():
    assert torch.equal(stage_graph(CHAIN, ATTENTION, 0.25, 0.01), GRAPH)


@pytest.mark.parametrize(
    ("divisor", "expected"), [("degree-plus-one", [18, 44 / 3, 0]), ("degree", [27, 22, 0])]
)
def test_a_convolution_of_three_words(divisor, expected):
    neighbours = gather_neighbours(GRAPH, tensor([[[1.0], [2], [3]]]), tensor([[10.0], [20], [30]]))
    assert neighbours.flatten().tolist() == [54, 44, 0]
    layer = Convolution(1, divisor, bias=False)
    torch.nn.init.ones_(layer.transform.weight)
    assert layer(neighbours[0], GRAPH[0].sum(1, keepdim=True)).flatten().tolist() == pytest.approx(expected)


def test_counting_offsets_equals_the_explicit_sum_in_values_and_gradients():
    torch.manual_seed(0)
    graph, window = (torch.rand(2, 7, 7) < 0.5).double(), 2
    states, offsets = (
        torch.randn(*shape, dtype=torch.double, requires_grad=True) for shape in ((2, 7, 4), (5, 4))
    )
    explicit = torch.stack(
        [
            sum(
                graph[:, i, j, None] * (states[:, j] + offsets[max(-window, min(window, j - i)) + window])
                for j in range(7)
            )
            for i in range(7)
        ],
        dim=1,
    )
    counted = gather_neighbours(graph, states, offsets)
    torch.testing.assert_close(counted, explicit)
    torch.testing.assert_close(
        *(torch.autograd.grad(m.square().sum(), (states, offsets)) for m in (counted, explicit))
    )


@both_presets
def test_the_ablations_equal_the_full_network_with_their_part_disabled(tiny_encoder, preset):
    full, batch = build(f"bert4gcn,preset={preset},beta=0.05", tiny_encoder)
    without_edges, never_edits = (
        with_weights_of(build(f"bert4gcn,preset={preset},{setting}", tiny_encoder)[0], full)
        for setting in ("attention_edges=false", "alpha=2,beta=-1")
    )
    assert torch.equal(without_edges(batch), never_edits(batch))
    assert not torch.allclose(without_edges(batch), full(batch))

    without_positions = with_weights_of(
        build(f"bert4gcn,preset={preset},beta=0.05,positions=false", tiny_encoder)[0], full
    )
    assert not torch.allclose(without_positions(batch), full(batch))
    torch.nn.init.zeros_(full.offsets)
    assert torch.equal(without_positions(batch), full(batch))


def test_word_attention_is_the_first_tokens_share_of_the_ordinary_attention(tiny_encoder):
    network, batch = build("bert4gcn", tiny_encoder)
    attention = word_attention(network.encoder(batch.pairs, attention_of=[2]).attention[2], batch)
    attention = attention * batch.is_word[:, None, :]
    assert attention.sum(2).max() <= 1
    assert (attention >= 0.25).sum(2).max() <= 4

    pair, firsts = batch.pairs[1], batch.first_tokens[1, : batch.lengths[1]]
    segments = (torch.arange(len(pair)) >= pair.second_segment).long()
    ordinary = network.encoder.model(
        tensor([pair.ids]), token_type_ids=segments[None], output_attentions=True
    )
    assert firsts.diff().max() > 1, "a word of several tokens"
    torch.testing.assert_close(
        attention[1, : len(firsts), : len(firsts)], ordinary.attentions[1][0].mean(0)[firsts][:, firsts]
    )


@both_presets
def test_logits_repeat_and_ignore_padding(tiny_encoder, preset):
    network, batch = build(f"bert4gcn,preset={preset}", tiny_encoder, parser="en_core_web_sm")
    alone = [network(build("bert4gcn", tiny_encoder, [one], parser="en_core_web_sm")[1]) for one in SENTENCES]
    assert torch.equal(network(batch), network(batch))
    torch.testing.assert_close(network(batch), torch.cat(alone))


@both_presets
def test_empty_graph_rows_give_finite_outputs_and_gradients(tiny_encoder, preset):
    network, batch = build(f"bert4gcn,preset={preset},alpha=3,beta=2", tiny_encoder)
    assert not network.graph(batch, network.encoder(batch.pairs, attention_of=[1]).attention[1]).any()
    logits = network.train()(batch)
    logits.square().sum().backward()
    assert logits.isfinite().all()
    assert all(weights.grad.isfinite().all() for weights in network.parameters() if weights.grad is not None)


@pytest.mark.parametrize(("preset", "matters"), [("released", False), ("published", True)])
def test_the_last_stages_attention_matters_only_as_published(tiny_encoder, preset, matters):
    network, batch = build(f"bert4gcn,preset={preset}", tiny_encoder)
    network.blocks = [1, 1, 1, 2]
    before = network(batch)
    network.encoder.register_forward_hook(
        lambda module, inputs, encoded: encoded.attention.update({2: torch.ones_like(encoded.attention[1])})
    )
    assert torch.equal(network(batch), before) != matters


def test_a_step_trains_the_encoder_the_lstm_and_the_offsets_but_not_the_word_vectors(tiny_encoder):
    network, batch = build("bert4gcn", tiny_encoder)
    before = {name: weights.clone() for name, weights in network.state_dict().items()}
    vectors = batch.word_vectors.clone()
    network.train()(batch).square().sum().backward()
    torch.optim.SGD(network.parameters(), lr=1).step()
    changed = {
        name for name, weights in network.state_dict().items() if not torch.equal(weights, before[name])
    }
    assert {
        "encoder.model.embeddings.word_embeddings.weight",
        "read.lstm.weight_hh_l0_reverse",
        "offsets",
    } <= changed
    del batch.word_vectors
    assert torch.equal(batch.word_vectors, vectors)


@pytest.mark.parametrize(("preset", "expected"), [("released", 4_377_603), ("published", 4_736_403)])
def test_parameters_outside_the_encoder_at_the_papers_sizes(tiny_encoder, preset, expected):
    network, _ = build(f"bert4gcn,preset={preset}", tiny_encoder, vector_width=300)
    own = sum(
        weights.numel() for name, weights in network.named_parameters() if not name.startswith("encoder.")
    )
    # The four projections would read 768 wide states.
    assert own + 4 * (768 - network.encoder.width) * 600 == expected


@pytest.mark.parametrize(("depth", "blocks"), [(12, [1, 5, 9, 12]), (6, [1, 3, 5, 6]), (2, [1, 1, 2, 2])])
def test_blocks_are_read_at_the_same_fractions_of_any_depth(tiny_encoder, depth, blocks):
    from textverdict.models.neural.aspects.inputs import NetworkParts

    network, _ = build("bert4gcn", tiny_encoder)
    network.encoder.depth = depth
    assert type(network)(network.settings, NetworkParts(3, 8, network.encoder)).blocks == blocks


def test_the_graph_comes_from_a_real_parse(tiny_encoder):
    _, batch = build(
        "bert4gcn", tiny_encoder, [("The old screen is superb", "screen")], parser="en_core_web_sm"
    )
    arcs = {(i, j) for i, j in batch.adjacency[0].nonzero().tolist() if i < j}
    assert arcs == {(0, 2), (1, 2), (2, 3), (3, 4)}
    assert torch.equal(batch.adjacency[0], batch.adjacency[0].T)
    assert batch.adjacency[0].diagonal().all()


def test_thresholds_in_the_wrong_order_are_refused(tiny_encoder):
    with pytest.raises(InputError, match=r"beta=0\.25 must be below alpha=0\.01"):
        build("bert4gcn,alpha=0.01,beta=0.25", tiny_encoder)
