"""The layers that the aspect networks share."""

import pytest
import torch

from textverdict.models.neural.aspects.layers import Recurrent


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("bidirectional", "layers", "batch"), [(False, 1, 1), (True, 1, 21), (True, 3, 45)])
def test_the_cpus_recurrence_equals_torchs_packed_one(bidirectional, layers, batch, training):
    torch.manual_seed(0)
    network = Recurrent(5, 4, bidirectional=bidirectional, layers=layers).train(training)
    lengths, states = torch.randint(1, 12, (batch,)), torch.randn(batch, 13, 5, requires_grad=True)
    slopes = torch.randn(batch, 13, 4 * (1 + bidirectional))

    def with_gradients(outputs):
        return outputs, torch.autograd.grad((outputs * slopes).sum(), [states, *network.parameters()])

    torch.testing.assert_close(
        with_gradients(network(states, lengths)),
        with_gradients(network._packed(states, lengths)),
        atol=1e-5,
        rtol=1e-4,
    )
