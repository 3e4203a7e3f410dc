"""The loop: budgets, checkpoints and the int8 check."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
import torch
import toy
from hypothesis import given
from hypothesis import strategies as st

import textverdict as tv
from textverdict import clock
from textverdict.data.dataset import Aspect
from textverdict.errors import TooCostlyError
from textverdict.language.detect import detect_language
from textverdict.models.catalogue import parse_spec
from textverdict.models.context import Context, TimeLimit
from textverdict.models.default_encoders import frozen_encoder
from textverdict.models.fitting import fit_model, planned
from textverdict.models.neural import machine as machine_module
from textverdict.models.neural.encoder import defaults
from textverdict.models.neural.encoder.defaults import encoder_to_fine_tune
from textverdict.models.neural.export.saving import check_int8
from textverdict.models.neural.machine import Machine
from textverdict.models.neural.training import step
from textverdict.models.neural.training.loop import TimeReserve, train_network
from textverdict.models.neural.training.pacing import Pacing
from textverdict.models.neural.training.recipe import Recipe, rate_factor, warmup_steps, with_warmup_steps
from textverdict.models.problem import Problem
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.tokens import EncoderTokenizer

DATA = toy.dataset("text", toy.FRAMES)
EXAMPLES = [[row] for row in range(len(DATA))]
CPU = Machine(torch.device("cpu"), False, 1)


def problem(data=DATA, **more):
    return Problem(data, data, data.labels, "accuracy", detect_language(data.texts), **more)


def job(data=DATA, **more):
    return problem(data), Context(Hardware(1, "cpu"), **more)


class Table(torch.nn.Module):
    """Logits by row number. A training call takes a second, or as `pace` says, on a clock of its own."""

    def __init__(self, pace=lambda calls: 1.0):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(len(DATA), 3))
        self.pace, self.calls, self.time = pace, 0, 0.0

    def forward(self, examples):
        if self.training:
            self.calls += 1
            self.time += self.pace(self.calls)
        return torch.nn.functional.dropout(self.logits[[row for (row,) in examples]], 0.2, self.training)


def train(network, recipe, **more):
    return train_network(network, EXAMPLES, EXAMPLES, recipe, *job(**more), CPU, TimeReserve(0, 0))


@pytest.mark.parametrize("need", [None, "bfloat16", "lstm", "no mkl"])
def test_training_uses_onednn_only_where_it_is_needed(monkeypatch, need):
    monkeypatch.setattr(torch.backends.mkl, "is_available", lambda: need != "no mkl")
    network, used = Table(), set()
    if need == "lstm":
        network.lstm = torch.nn.LSTM(1, 1)
    network.register_forward_hook(lambda *_: used.add(torch.backends.mkldnn.enabled))
    machine = replace(CPU, bfloat16=need == "bfloat16")
    train_network(network, EXAMPLES, EXAMPLES, Recipe(steps=2), *job(), machine, TimeReserve(0, 0))
    assert used == {need is not None}
    assert torch.backends.mkldnn.enabled


@pytest.mark.parametrize("slows_down", [False, True])
def test_a_budget_is_kept_and_its_plan_replays(monkeypatch, slows_down):
    network = Table(lambda calls: 2.0 if slows_down and calls > 20 else 1.0)
    monkeypatch.setattr(clock.time, "monotonic", lambda: network.time)
    outcome = train(
        network, Recipe(epochs=50, batch_size=8, rate=0.1), time_limit=TimeLimit(clock.now() + 100)
    )
    assert 60 < network.time <= 100
    assert outcome.training.stopped_by == "budget"
    assert (outcome.recipe.stop_after is not None) == slows_down

    replayed = Table()
    train(replayed, outcome.recipe)
    assert torch.equal(replayed.logits, network.logits)


@pytest.mark.parametrize("first_pace", [1.6, 0.7])
def test_a_misleading_first_pace_neither_wastes_the_budget_nor_cuts_the_schedule(monkeypatch, first_pace):
    network = Table(lambda calls: first_pace if calls <= 7 else 1.0)
    monkeypatch.setattr(clock.time, "monotonic", lambda: network.time)
    recipe = Recipe(epochs=8, batch_size=2, rate=0.1)
    outcome = train(network, recipe, time_limit=TimeLimit(clock.now() + 300))
    # Validation is free on this clock, and a quarter of the plan is kept for it.
    assert 200 < network.time <= 300
    assert outcome.recipe.stop_after is None
    assert outcome.recipe.warmup != recipe.warmup

    replayed = Table()
    train(replayed, outcome.recipe)
    assert torch.equal(replayed.logits, network.logits)


@given(st.integers(1, 10**7), st.data())
def test_any_warm_up_can_be_spelt(steps, data):
    rising = data.draw(st.integers(0, steps - 1))
    assert warmup_steps(with_warmup_steps(Recipe(), steps, rising), steps) == rising


def test_a_budget_too_small_to_learn_in_is_refused(monkeypatch):
    network = Table()
    monkeypatch.setattr(clock.time, "monotonic", lambda: network.time)
    with pytest.raises(TooCostlyError):
        train(network, Recipe(epochs=5, batch_size=8), time_limit=TimeLimit(clock.now() + 6))


@pytest.mark.parametrize(
    ("checkpoint", "spoilt", "kept"),
    [("last", 2, "last"), ("last", 30, "earlier"), ("best", 2, "earlier"), ("final", 30, "last")],
)
def test_the_last_epoch_stays_unless_clearly_worse(checkpoint, spoilt, kept):
    network = Table()

    def spoil(fraction):
        if fraction == 1:
            network.logits.data[:spoilt] *= -1

    outcome = train(network, Recipe(epochs=6, rate=0.1, checkpoint=checkpoint), progress=spoil)
    scores = [score for _, _, score in outcome.training.curve]
    right = (network.logits.argmax(1).numpy() == problem().targets.argmax(1)).mean()
    assert scores[-1] < max(scores)
    assert right == pytest.approx(scores[-1] if kept == "last" else max(scores), abs=1e-4)


def test_soft_targets_are_learnt_in_place_of_the_labels():
    network, taught = Table(), np.roll(problem().targets, 1, axis=1) * 0.7 + 0.1
    recipe = Recipe(epochs=6, rate=0.1)
    train_network(
        network, EXAMPLES, [], recipe, problem(soft_targets=taught), job()[1], CPU, TimeReserve(0, 0)
    )
    assert network.logits.argmax(1).tolist() == taught.argmax(1).tolist()


def test_patience_ends_training():
    outcome = train(Table(), Recipe(epochs=50, rate=0.0, patience=3))
    assert (outcome.training.stopped_by, outcome.training.epochs) == ("patience", 4)


def test_the_schedule_rises_and_falls():
    assert [rate_factor(Recipe(warmup=0.2), done, 10) for done in (0, 1, 2, 6, 9)] == pytest.approx(
        [1 / 3, 2 / 3, 1, 0.5, 1 / 8]
    )


def test_a_batch_cut_up_to_fit_memory_gives_the_same_step(monkeypatch):
    def stepped():
        torch.manual_seed(0)
        network = torch.nn.Sequential(
            torch.nn.Embedding(len(DATA), 4), torch.nn.Flatten(), torch.nn.Linear(4, 3)
        )
        network.register_forward_pre_hook(lambda _, given: torch.tensor(given[0]))
        return step.TrainingStep(network, EXAMPLES, Recipe(), problem(), CPU)(
            range(30), 1.0
        ), network.state_dict()

    whole = stepped()
    monkeypatch.setattr(step, "CPU_TOKENS", 7)
    torch.testing.assert_close(stepped(), whole, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("flipped", "passed"), [(1, True), (2, False)])
def test_int8_needs_98_percent_agreement(flipped, passed):
    exact = problem().targets * 1.0
    quantised = np.concatenate([-exact[:flipped], exact[flipped:]])
    check = check_int8(exact, quantised, problem())
    assert check.passed == passed
    assert check.note.startswith("Saved in int8" if passed else "Kept in float32")


def test_int8_that_agrees_enough_but_only_ever_loses_is_not_used():
    many = problem(tv.Dataset("text", [str(n) for n in range(960)], DATA.targets * 10))
    exact = many.targets * 1.0
    check = check_int8(exact, np.concatenate([-exact[:15], exact[15:]]), many)
    assert not check.passed
    assert "lost 1.6 points" in check.note


def test_training_in_bfloat16_learns(tiny_encoder, monkeypatch):
    monkeypatch.setattr(machine_module, "_cpu_has_bfloat16", lambda: True)
    data = toy.dataset("text")
    result = tv.train(
        data, toy.quick_spec("bert", tiny_encoder), test=data, validation=data, threads=1, device="cpu"
    )
    assert result.test.accuracy >= 0.9


def test_the_default_encoder_follows_language_length_and_budget(monkeypatch):
    monkeypatch.setattr(Machine, "product_rate", lambda self: 1e11)
    chinese = tv.Dataset("text", ["房间很干净，服务也很热情。", "空调坏了，没有人来修。"], ["a", "b"])
    long = tv.Dataset("text", [text * 60 for text in DATA.texts], DATA.targets)
    assert [frozen_encoder(problem(data)).split("/")[1] for data in (DATA, long, chinese)] == [
        "all-MiniLM-L6-v2",
        "e5-small-v2",
        "paraphrase-multilingual-MiniLM-L12-v2",
    ]
    chosen = [
        encoder_to_fine_tune(*job(time_limit=TimeLimit(clock.now() + seconds)), 3, 256)
        for seconds in (1, 600)
    ]
    assert chosen == ["sentence-transformers/all-MiniLM-L6-v2", "google-bert/bert-base-uncased"]
    hurried = job(long, time_limit=TimeLimit(clock.now() + 1))
    assert encoder_to_fine_tune(*hurried, 3, 256) == "intfloat/e5-small-v2"
    assert encoder_to_fine_tune(*job(chinese), 3, 256) == "google-bert/bert-base-chinese"


@pytest.mark.parametrize(("has_amx", "gain"), [(False, 3.0), (True, 1.8)])
def test_only_matrix_units_are_expected_to_lose_some_of_their_gain(monkeypatch, has_amx, gain):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: has_amx)
    monkeypatch.setattr(Machine, "product_rate", lambda self: 3e11 if self.bfloat16 else 1e11)
    seconds = defaults.EncoderSize("any", 12, 768).forward_seconds
    assert seconds(30, CPU) / seconds(30, replace(CPU, bfloat16=True)) == pytest.approx(gain)


def test_a_taggers_cost_does_not_grow_with_the_aspects_in_a_text(monkeypatch):
    monkeypatch.setattr(Machine, "product_rate", lambda self: 1e10)
    texts = ["the screen is lovely", "the screen is lovely " * 20] * 20

    def choices(aspects_in_long_texts):
        marked = [Aspect(21 * n + 4, 21 * n + 10, "good") for n in range(aspects_in_long_texts)]
        data = tv.Dataset("aspect", texts, [(Aspect(4, 10, "bad"),), tuple(marked)] * 20)
        jobs = (job(data, time_limit=TimeLimit(clock.now() + seconds)) for seconds in (1, 500, 1500))
        return [encoder_to_fine_tune(*each, 3, 256, for_tagging=True).split("/")[1] for each in jobs]

    monkeypatch.setattr(machine_module, "_cpu_has_bfloat16", lambda: False)
    assert choices(1) == choices(20) == ["all-MiniLM-L6-v2", "e5-small-v2", "roberta-base"]


@pytest.mark.parametrize(("name", "module"), [("bert", "fine_tuning"), ("span", "aspects.span")])
def test_only_a_budget_with_time_to_spare_adds_an_adversary(tiny_encoder, monkeypatch, name, module):
    files = fetch_encoder(str(tiny_encoder))
    monkeypatch.setattr(f"textverdict.models.neural.{module}.require_encoder", lambda _: files)
    monkeypatch.setattr(defaults.EncoderSize, "forward_seconds", lambda *_: 1.0)
    data = DATA if name == "bert" else toy.dataset("aspect", toy.FRAMES)
    one_epoch = 4 * len(data) + data.examples

    def push(epochs_of_time, settings=""):
        limit = TimeLimit(clock.now() + epochs_of_time * one_epoch)
        spec = planned(parse_spec(f"{name},epochs=10{settings}"), *job(data, time_limit=limit))
        return spec.settings.get("adversary")

    assert [push(epochs) for epochs in (1, 12, 25, math.inf)] == [None, None, 0.4, None]
    assert push(25, ",adversary=0") == 0
    assert {push(25, given) for given in (",freeze=1", ",steps=5", f",encoder={tiny_encoder}")} == {None}


def test_a_late_fold_is_not_charged_for_vectors_that_an_earlier_one_worked_out(tiny_encoder, tmp_path):
    spec, shared, late = parse_spec(f"embedding,encoder={tiny_encoder}"), {}, TimeLimit(clock.now() - 1)
    with pytest.raises(TooCostlyError):
        fit_model(spec, *job(shared=shared, time_limit=late), tmp_path / "alone")
    fit_model(spec, *job(shared=shared), tmp_path / "first")
    assert fit_model(
        spec, *job(shared=shared, time_limit=late), tmp_path / "second"
    ).training.examples_seen == len(DATA)


LARGE = DATA.take(np.arange(30_000) % len(DATA))


def large_job(**more):
    return replace(problem(), train=LARGE), job(**more)[1]


def test_a_refusal_on_a_large_file_asks_for_less_than_an_epoch():
    pacing = Pacing([[0]] * 320_000, 0, 32, 30_000, 0.0)
    with pytest.raises(TooCostlyError) as refusal:
        pacing.first_plan(step_seconds=1.0, seconds=0.0)
    assert pacing.first_plan(1.0, refusal.value.seconds_short + 1) == 150


def test_a_budget_bounds_the_rows_that_bert_draws_from(tiny_encoder, monkeypatch):
    monkeypatch.setattr(clock.time, "monotonic", lambda: 0.0)
    monkeypatch.setattr(defaults.EncoderSize, "forward_seconds", lambda *_: 1 / 64)

    def rows(settings, seconds):
        deadline = clock.now() + seconds + 0.01
        spec = parse_spec(f"bert,encoder={tiny_encoder}{settings}")
        found = re.search(r"rows=(\d+)", str(planned(spec, *large_job(time_limit=TimeLimit(deadline)))))
        return found and int(found[1])

    assert [rows("", seconds) for seconds in (1, 200, math.inf)] == [10_000, 12_800, None]
    assert rows(",steps=5", 200) is None
    assert rows(",rows=50", 200) == 50


def test_epochs_on_a_sample_count_all_the_rows(tiny_encoder, tmp_path):
    spec = parse_spec(f"bert,encoder={tiny_encoder},rows=60,epochs=1,int8=false")
    trained = fit_model(spec, *large_job(), tmp_path / "model")
    assert (trained.training.examples_seen, trained.training.epochs) == (60, 0.002)
    assert "rows=60" in trained.model.spec


def test_a_frozen_encoder_tokenises_few_rows_beyond_those_that_it_embeds(tiny_encoder, tmp_path, monkeypatch):
    seen, split = [], EncoderTokenizer.texts
    monkeypatch.setattr(
        EncoderTokenizer, "texts", lambda self, texts, limit: seen.extend(texts) or split(self, texts, limit)
    )
    # A millisecond a text.
    monkeypatch.setattr(clock.time, "monotonic", lambda: len(seen) / 1000)
    spec = parse_spec(f"embedding,encoder={tiny_encoder},int8=true")
    hurried = large_job(time_limit=TimeLimit(clock.now() + 8))
    training = fit_model(spec, *hurried, tmp_path / "model").training
    assert training.stopped_by == "budget"
    assert 1000 < training.examples_seen < len(seen) < 8000
