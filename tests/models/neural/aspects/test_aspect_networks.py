import pytest
import torch
from models.neural.aspects.building import build

from textverdict.models.catalogue import CATALOGUE

NETWORKS = [entry.name for entry in CATALOGUE.values() if ".networks." in entry.learner]


@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_reach_every_trainable_weight(tiny_encoder, name):
    network, batch = build(name, tiny_encoder, parser="en_core_web_sm")
    torch.nn.functional.cross_entropy(network.train()(batch), torch.tensor([0, 1, 2])).backward()
    # The encoder's pooler is there whether or not a network reads it.
    trained = {key: w for key, w in network.named_parameters() if w.requires_grad and ".pooler." not in key}
    assert [key for key, weights in trained.items() if weights.grad is None] == []
    assert [key for key, weights in trained.items() if weights.ndim > 1 and not weights.grad.any()] == []
    assert all(weights.grad.isfinite().all() for weights in trained.values())


@pytest.mark.parametrize("name", NETWORKS)
def test_bfloat16_gives_nearly_the_same_logits(tiny_encoder, name):
    network, batch = build(name, tiny_encoder)
    with torch.autocast("cpu", torch.bfloat16):
        rough = network(batch).float()
    rough.sum().backward()
    torch.testing.assert_close(rough, network(batch), atol=0.15, rtol=0.1)
