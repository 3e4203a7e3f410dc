"""`tune=N`: a Bayesian search over a model's settings, on the validation rows."""

from collections.abc import Callable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import optuna

from textverdict.clock import now
from textverdict.errors import InputError
from textverdict.evaluation.calibration import log_loss
from textverdict.models.catalogue import learner_type
from textverdict.models.contract import Job
from textverdict.models.fitting import Trained, fit_model
from textverdict.models.model import open_model, unload
from textverdict.models.settings import spell
from textverdict.models.spec import Spec
from textverdict.storage.output import remove

# Trials drawn at random before the sampler starts to learn from them.
_RANDOM_TRIALS = 4


def tune_model(spec: Spec, trials: int, job: Job, folder: Path) -> Trained:
    """The first trial has the defaults, so the search never validates worse than they do.

    Settings that `spec` gives stay as they are. Trials end early where the allowance does.
    """
    base = Spec(spec.name, tuple(pair for pair in spec.given if pair[0] != "tune"))
    kind = learner_type(spec.name).settings_type
    spaces = {f.name: kind.facts(f.name).search for f in fields(kind) if f.name not in dict(base.given)}
    spaces = {name: space for name, space in spaces.items() if space}
    if not spaces:
        raise InputError(f"{base} has no setting left to tune. Leave out --tune, or some of its settings.")
    if not len(job.validation):
        return fit_model(base, job, folder)

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    search = optuna.create_study(
        sampler=optuna.samplers.TPESampler(seed=job.seed, n_startup_trials=_RANDOM_TRIALS),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    started, scratch = now(), folder.with_name(f"{folder.name}-candidate")
    best: tuple[float, Trained] | None = None
    tried = 0
    while tried < trials and not (tried and job.allowance.seconds_left() < 1.5 * (now() - started) / tried):
        trial = search.ask()
        candidate = base.having(
            {name: _suggest(trial, name, space) for name, space in spaces.items()} if tried else {}
        )
        remove(scratch)
        try:
            trained = fit_model(
                candidate,
                replace(job, progress=_part_of(job, tried, trials), validated=_pruner(trial)),
                scratch,
            )
        except (optuna.TrialPruned, InputError) as error:
            # A drawn setting may diverge or be too slow; that the defaults do is the user's to know.
            if best is None:
                raise
            search.tell(
                trial,
                state=optuna.trial.TrialState.FAIL
                if isinstance(error, InputError)
                else optuna.trial.TrialState.PRUNED,
            )
        else:
            loss = log_loss(trained.validation_probabilities, job.validation_targets, job.multilabel)
            search.tell(trial, loss)
            unload(trained.model)
            if best is None or (loss < best[0] and trained.training.stopped_by != "budget"):
                best = (loss, trained)
                remove(folder)
                scratch.rename(folder)
        tried += 1
    remove(scratch)
    assert best is not None
    training = best[1].training
    note = (
        f"The best of {tried} trials on the validation rows, which its validation score therefore flatters."
    )
    training = replace(training, notes=(*(training.notes or ()), note))
    return replace(
        best[1], model=open_model(folder, job.hardware), training=training, seconds=now() - started
    )


def _suggest(trial: optuna.Trial, name: str, space: Any) -> str:
    if isinstance(space, list):
        return spell(trial.suggest_categorical(name, space))
    return f"{trial.suggest_float(name, *space, log=True):.3g}"


def _part_of(job: Job, done: int, trials: int) -> Callable[[float], None]:
    return lambda fraction: job.progress((done + fraction) / trials)


def _pruner(trial: optuna.Trial) -> Callable[[int, float], None]:
    def validated(epoch: int, score: float) -> None:
        trial.report(-score, epoch)
        if trial.should_prune():
            raise optuna.TrialPruned

    return validated
