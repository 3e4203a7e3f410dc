"""This module scores a saved model on labelled data."""

import logging
from dataclasses import replace
from pathlib import Path

from textverdict.clock import stage_reporter
from textverdict.data.dataset import Aspect, Opinion
from textverdict.data.examples import example_rows
from textverdict.data.loading import as_dataset
from textverdict.data.readers import align_labels
from textverdict.data.writers import Writer, open_writer
from textverdict.errors import InputError
from textverdict.evaluation.extraction import with_extraction, with_opinion_scores
from textverdict.evaluation.scores import Answers, Scores, acceptance, score
from textverdict.experiment.mistakes import mistake_columns, mistake_rows
from textverdict.experiment.reading import announce, reading_warnings
from textverdict.options.using import EvaluateOptions
from textverdict.runtime.model import (
    Model,
    files_of,
    finds_opinions,
    manifest_of,
    run,
    was_trained_on,
)
from textverdict.runtime.opinion_predictions import as_opinions
from textverdict.runtime.scorers import Output
from textverdict.storage.guard import protect_inputs

_BATCH_ROWS = 256

log = logging.getLogger(__name__)


def run_evaluation(model: Model, options: EvaluateOptions) -> Scores:
    """Score the model on the data, or on its test split if it comes with one."""
    if not options.out:
        return _evaluate(model, options, None)
    protect_inputs(options.out, [options.data, *files_of(model)])
    with open_writer(Path(options.out), mistake_columns(model.task), overwrite=options.overwrite) as writer:
        scores = _evaluate(model, options, writer)
    log.info(f"Wrote {scores.examples:,} examples to {options.out}, with the confident mistakes first.")
    return scores


def _evaluate(model: Model, options: EvaluateOptions, writer: Writer | None) -> Scores:
    manifest, reading = manifest_of(model), options.reading
    data = as_dataset(
        options.data, replace(reading, task=reading.task or model.task, remembered=manifest.columns)
    )
    data = data.test or data
    if data.task != model.task:
        raise InputError(
            f"{data.source.name} is {data.task} data, and the model is for the {model.task} task."
        )
    if not data.examples:
        raise InputError(f"{data.source.name} has no labelled examples. To label texts, use predict.")
    data = align_labels(data, model.labels)
    seen, warnings = was_trained_on(model, data.texts), reading_warnings([data])
    if seen.any():
        warnings.append(
            f"The model was trained on {seen.sum():,} of these {len(data):,} texts, which flatters it."
        )
    announce([data], warnings)

    items, report, parts = data.items(), stage_reporter(options.progress, "scoring"), []
    extracted: list[list[Aspect]] = []
    opinions: list[list[Opinion]] = []
    for start in range(0, len(items), _BATCH_ROWS):
        parts.append(run(model, items[start : start + _BATCH_ROWS]))
        if model.task == "aspect":
            predictions = model.predict(data.texts[start : start + _BATCH_ROWS])
            extracted += ([Aspect(a.start, a.end, a.label) for a in p.aspects or ()] for p in predictions)
            opinions += map(as_opinions, predictions)
        report(min((start + _BATCH_ROWS) / len(items), 1.0))
    output, calibration = Output.joined(parts), manifest.calibration
    predicted = calibration.probabilities(output.logits)
    answers = Answers.blank(data, model.labels).answered(calibration.decide(predicted))
    if writer:
        writer.write(mistake_rows(data, answers, predicted, calibration))
    scores = score(answers, seen[example_rows(data)])
    if model.task == "aspect":
        scores = with_extraction(scores, [(data, extracted)])
    if finds_opinions(model):
        scores = with_opinion_scores(scores, [(data, opinions)])
    if calibration.accept_from is None:
        return scores
    accepted = calibration.accepts(predicted) & ~output.unfamiliar
    return replace(scores, accepted=acceptance(answers.right[0], accepted, calibration.accept_from))
