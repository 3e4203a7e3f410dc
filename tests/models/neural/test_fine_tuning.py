"""`bert` can be shortened, probed and trained adversarially, and a step on two cores equals a step on one."""

import json

import pytest
import torch
import toy

import textverdict as tv
from textverdict.errors import InputError
from textverdict.language.detect import detect_language
from textverdict.models.catalogue import parse_spec
from textverdict.models.neural.encoder.network import load_for_texts
from textverdict.models.neural.fine_tuning import BertSettings
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.text_network import TextNetwork
from textverdict.models.neural.training.adversary import pushed_uphill
from textverdict.models.neural.training.step import TrainingStep
from textverdict.models.problem import Problem
from textverdict.runtime.hub import fetch_encoder

DATA = toy.dataset("text", toy.FRAMES)


def train(spec, **more):
    return tv.train(DATA, spec, validation=DATA, test=DATA, threads=1, **more)


def test_a_shortened_encoder_is_saved_with_only_its_layers(tiny_encoder, tmp_path):
    result = train(toy.quick_spec("bert", tiny_encoder, layers=1, epochs=6), out=tmp_path)
    assert json.loads((tmp_path / "encoder" / "config.json").read_text())["num_hidden_layers"] == 1
    assert result.test.accuracy > 0.9


@pytest.mark.parametrize("layers", ["", "layers=1,"])
def test_a_probed_head_knows_the_labels_before_the_first_step(tiny_encoder, layers):
    spec = f"bert,encoder={tiny_encoder},{layers}pooling=mean,steps=1,rate=1e-9,encoder_rate=1e-9,int8=false"
    plain, probed = (train(f"{spec},probe={probe}").test.accuracy for probe in ("false", "true"))
    assert plain < 0.5 < 0.7 < probed


def gradients(encoder_folder, threads, *, dropout, bfloat16=False, **settings):
    torch.manual_seed(0)
    encoder, tokenizer = load_for_texts(fetch_encoder(str(encoder_folder)), "mean", prompt=False)
    network = TextNetwork(encoder, "mean", len(DATA.labels))
    if not dropout:
        network.eval().train = lambda: None
    problem = Problem(DATA, DATA, DATA.labels, "accuracy", detect_language(DATA.texts))
    machine, found = Machine(torch.device("cpu"), bfloat16, threads), {}
    with machine.working():
        recipe = BertSettings(**settings)
        step = TrainingStep(network, tokenizer.texts(DATA.texts, 64), recipe, problem, machine)
        step.optimiser.register_step_pre_hook(
            lambda *_: found.update(
                {n: w.grad.clone() for n, w in network.named_parameters() if w.grad is not None}
            )
        )
        loss = step(range(0, len(DATA), 5), 1.0)
        assert torch.get_num_threads() == threads
    assert {weights.dtype for weights in network.parameters()} == {torch.float32}
    return loss, found


@pytest.mark.parametrize("adversary", [0, 0.4])
@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.01)])
def test_two_halves_of_a_batch_give_the_gradient_of_the_whole(tiny_encoder, bfloat16, tolerance, adversary):
    whole, halves = (
        gradients(tiny_encoder, 1, dropout=False, adversary=adversary),
        gradients(tiny_encoder, 2, dropout=False, bfloat16=bfloat16, adversary=adversary),
    )
    assert halves[0] == pytest.approx(whole[0], abs=tolerance)
    torch.testing.assert_close(halves[1], whole[1], atol=tolerance, rtol=0)


def test_the_order_in_which_the_halves_run_decides_nothing(tiny_encoder, monkeypatch):
    together = gradients(tiny_encoder, 2, dropout=True)
    monkeypatch.setattr(
        Machine,
        "side_by_side",
        lambda _, work, *given: [work(*each) for each in list(zip(*given, strict=True))[::-1]][::-1],
    )
    torch.testing.assert_close(gradients(tiny_encoder, 2, dropout=True), together)
    assert together[0] != gradients(tiny_encoder, 2, dropout=False)[0]


def test_an_adversary_adds_the_gradient_at_the_moved_vectors(tiny_encoder):
    (loss, plain), (same_loss, barely), (_, moved) = (
        gradients(tiny_encoder, 1, dropout=False, clip=0, adversary=push) for push in (0, 1e-9, 0.4)
    )
    assert loss == same_loss
    torch.testing.assert_close(barely, {name: 2 * gradient for name, gradient in plain.items()})
    assert not torch.allclose(moved["head.weight"], barely["head.weight"], atol=1e-4)


@pytest.mark.parametrize(
    ("gradient", "moved"), [([[0, 0], [0, -7]], [[3, 4], [0, -1]]), (0, [[3, 4], [0, 1]])]
)
def test_vectors_are_pushed_uphill_by_a_share_of_their_length_and_put_back(gradient, moved):
    table = torch.nn.Parameter(torch.tensor([[3.0, 4.0], [0.0, 1.0]]))
    table.grad = torch.zeros(2, 2) + torch.tensor(gradient)
    with pushed_uphill(table, 2 / 3):
        torch.testing.assert_close(table.data, torch.tensor(moved).float())
    assert table.tolist() == [[3, 4], [0, 1]]


@pytest.mark.parametrize("name", ["bert", "span", "bert4gcn"])
def test_frozen_embeddings_refuse_an_adversary(name):
    with pytest.raises(InputError, match="Leave one of them out"):
        parse_spec(f"{name},freeze=1,adversary=0.4")
