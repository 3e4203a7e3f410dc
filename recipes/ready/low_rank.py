"""Low-rank changes (LoRA, Hu et al. 2021) are small enough to ship where a whole encoder is not."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from textverdict.models.neural.aspects.ready_files import DOWN, UP


class LowRank(nn.Module):
    """This is a frozen linear layer, plus a trained change to its weights."""

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.layer = layer
        self.down = nn.Parameter(torch.randn(rank, layer.in_features) / layer.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(layer.out_features, rank))

    def forward(self, states: Tensor) -> Tensor:
        return torch.addmm(self.layer(states), functional.linear(states, self.down), self.up.T)


def add_low_rank(layers: nn.Module, rank: int) -> None:
    for name, module in list(layers.named_modules()):
        if isinstance(module, nn.Linear):
            layers.set_submodule(name, LowRank(module, rank))


def low_rank_changes(model: nn.Module) -> dict[str, Tensor]:
    return {
        f"{name}.weight{ending}": factor
        for name, module in model.named_modules()
        if isinstance(module, LowRank)
        for ending, factor in ((UP, module.up), (DOWN, module.down))
    }
