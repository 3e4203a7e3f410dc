"""`bert` can be shortened and probed, and a step on two cores equals a step on one."""

import json

import pytest
import torch
import toy

import textverdict as tv
from textverdict.language.detect import detect_language
from textverdict.models.neural.encoder.network import load_for_texts
from textverdict.models.neural.fine_tuning import BertSettings
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.text_network import TextNetwork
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


def gradients(encoder_folder, threads, *, dropout, bfloat16=False):
    torch.manual_seed(0)
    encoder, tokenizer = load_for_texts(fetch_encoder(str(encoder_folder)), "mean", prompt=False)
    network = TextNetwork(encoder, "mean", len(DATA.labels))
    if not dropout:
        network.eval().train = lambda: None
    problem = Problem(DATA, DATA, DATA.labels, "accuracy", detect_language(DATA.texts))
    machine, found = Machine(torch.device("cpu"), bfloat16, threads), {}
    with machine.working():
        step = TrainingStep(network, tokenizer.texts(DATA.texts, 64), BertSettings(), problem, machine)
        step.optimiser.register_step_pre_hook(
            lambda *_: found.update(
                {n: w.grad.clone() for n, w in network.named_parameters() if w.grad is not None}
            )
        )
        loss = step(range(0, len(DATA), 5), 1.0)
        assert torch.get_num_threads() == threads
    assert {weights.dtype for weights in network.parameters()} == {torch.float32}
    return loss, found


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 0.01)])
def test_two_halves_of_a_batch_give_the_gradient_of_the_whole(tiny_encoder, bfloat16, tolerance):
    whole, halves = (
        gradients(tiny_encoder, 1, dropout=False),
        gradients(tiny_encoder, 2, dropout=False, bfloat16=bfloat16),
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
