import errno
import json
import shlex
from pathlib import Path

import pytest
import toy
from safetensors import SafetensorError

import textverdict as tv
from textverdict.experiment import executors
from textverdict.models.classical.learners import NaiveBayes
from textverdict.models.contract import Pruned
from textverdict.models.neural.training import checkpoints
from textverdict.models.neural.training.step import TrainingStep
from textverdict.runtime.model import manifest_of


def counting(monkeypatch, owner, name, die_at=None):
    calls, original = [], getattr(owner, name)

    def counted(*arguments):
        if len(calls) == die_at:
            raise KeyboardInterrupt
        calls.append(arguments)
        return original(*arguments)

    monkeypatch.setattr(owner, name, counted)
    return calls


def train(task, spec, **more):
    return tv.train(
        toy.dataset(task),
        spec,
        validation=toy.dataset(task, toy.FRAMES[1:2]),
        test=toy.dataset(task),
        threads=1,
        **more,
    )


@pytest.mark.parametrize(("name", "task"), [("bert", "text"), ("span", "aspect"), ("cdt", "aspect")])
def test_training_goes_on_from_its_checkpoint_to_the_same_weights(
    tiny_encoder, tmp_path, monkeypatch, name, task
):
    monkeypatch.setattr("textverdict.models.neural.training.checkpoints._WORK_PER_SAVE", 0)
    spec = toy.quick_spec(name, tiny_encoder, epochs=4, save_every=0, checkpoint="best", parser="none")
    undisturbed = train(task, spec)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        counting(patched, TrainingStep, "__call__", die_at=7)
        train(task, spec, out=tmp_path)
    steps = counting(monkeypatch, TrainingStep, "__call__")
    resumed = train(task, spec, out=tmp_path)
    assert len(steps) == 12 - 7
    assert manifest_of(resumed.model) == manifest_of(undisturbed.model)
    assert resumed.training == undisturbed.training


@pytest.mark.parametrize("tune", [{}, {"tune": 2}])
def test_only_a_run_that_can_be_resumed_saves_checkpoints(tiny_encoder, tmp_path, monkeypatch, tune):
    spec = f"bert,encoder={tiny_encoder},epochs=1,batch_size=4,int8=false,save_every=0"
    saves = counting(monkeypatch, checkpoints, "store_arrays")
    train("text", spec, **tune)
    assert not saves
    train("text", spec, out=tmp_path, **tune)
    assert saves


def test_a_search_goes_on_from_its_last_trial_to_the_same_choice(tmp_path, monkeypatch):
    undisturbed = train("text", "naive-bayes", tune=8)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        counting(patched, executors, "fit_model", die_at=5)
        train("text", "naive-bayes", tune=8, out=tmp_path)
    fits = counting(monkeypatch, executors, "fit_model")
    assert manifest_of(train("text", "naive-bayes", tune=8, out=tmp_path).model) == manifest_of(
        undisturbed.model
    )
    assert len(fits) == 3


def test_a_search_gives_up_fits_that_fall_behind(tiny_encoder, monkeypatch):
    given_up, fit_model = [], executors.fit_model

    def noting(*arguments):
        try:
            return fit_model(*arguments)
        except Pruned:
            given_up.append(arguments[2].prune_below)
            raise

    monkeypatch.setattr(executors, "fit_model", noting)
    train("text", f"bert,encoder={tiny_encoder},epochs=3,batch_size=4,pooling=mean,int8=false", tune=6)
    assert given_up
    assert all(given_up)


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "Full"),
        SafetensorError("Error while serializing: I/O error: No space left on device (os error 28)"),
    ],
)
def test_a_full_disk_gets_one_message_and_spares_the_earlier_model(run, monkeypatch, error):
    run("compare", "data.csv", "--model", "logistic", "--folds", 1)
    monkeypatch.setattr(NaiveBayes, "fit", lambda *_: (_ for _ in ()).throw(error))
    status, _, err = run("compare", "data.csv", "--model", "naive-bayes", "--overwrite", "--quiet")
    assert (status, err.count("Error:"), "The disk is full" in err) == (1, 1, True)
    assert tv.load("data-compare").spec.startswith("logistic")


def test_the_reports_command_replays_the_run(run, tiny_encoder):
    Path("data.csv").rename("my $data's.csv")
    first = run(
        "compare",
        "my $data's.csv",
        "--model",
        f"stack,encoder={tiny_encoder}",
        "--folds",
        1,
        "--seed",
        3,
        "--out",
        "first",
        "--json",
    )
    command = json.loads(Path("first/diagnostics.json").read_text())["command"]
    again = run(*shlex.split(command)[1:], "--json")
    scores = [
        [(model["replay"], model["test"]) for model in json.loads(printed[1])["models"]]
        for printed in (first, again)
    ]
    assert scores[0] == scores[1]
