"""`train` starts from a SPEC, from the names of the labels, or from a saved model."""

import logging
from dataclasses import replace

from textverdict.data.readers.reading import listed
from textverdict.data.wording import counted
from textverdict.errors import InputError
from textverdict.experiment.design import Experiment
from textverdict.models.catalogue import FROM_NAMES, entry_for, parse_spec, ready_contenders
from textverdict.models.spec import Spec
from textverdict.options.training import TrainOptions
from textverdict.runtime.model import Model, folder_of, manifest_of, was_trained_on
from textverdict.runtime.ready import ENGLISH

# The earlier data and budget settled these, so the new data settles them again.
_SETTLED_BY_DATA = (
    *("c", "alpha", "rounds", "min_texts", "class_weights", "names", "spread", "weights", "ask_below"),
    *("epochs", "steps", "stop_after", "batch_size", "rows", "int8", "start_from", "tune", "shared_rate"),
    "adversary",
)

log = logging.getLogger(__name__)


def spec_to_train(options: TrainOptions, start: Model | None) -> Spec:
    """Return the model that `--model` names, or else one like that of `--from`, or one that reads names."""
    if start is None:
        by_names = options.model is None and options.labels is not None
        return parse_spec(options.spec_of(str(FROM_NAMES)) if by_names else options.spec)
    earlier = Spec(manifest_of(start).name) if start.task == "aspect" else _unsettled(parse_spec(start.spec))
    spec = parse_spec(options.spec_of(options.model or str(earlier)))
    if start.task == "aspect":
        if not entry_for(spec.name).warm_starts:
            raise InputError(f"{spec.name} cannot go on from a saved model, and span can. Leave out --from.")
    elif spec.name != earlier.name or (options.model and "encoder" in spec.settings):
        return spec
    else:
        spec = earlier.having(**spec.settings)
    if not entry_for(spec.name).warm_starts:
        return replace(spec, as_typed=options.spec_of(options.model or spec.name))
    given = options.start_from
    return spec.having(start_from=str(folder_of(given) if isinstance(given, Model) else given))


def _unsettled(spec: Spec) -> Spec:
    kept = {name: value for name, value in spec.given if name not in _SETTLED_BY_DATA}
    if "members" in kept:
        kept["members"] = tuple(map(_unsettled, kept["members"]))
    kept |= {name: _unsettled(value) for name, value in kept.items() if isinstance(value, Spec)}
    return Spec(spec.name).having(**kept)


def check_start(experiment: Experiment, spec: Spec) -> None:
    """Refuse a start that does not fit the data, and say what an update would gain or lose."""
    data, start = experiment.data, experiment.start_from
    if experiment.given.names and len(data.labels) < 2 and not entry_for(spec.name).for_few_labels:
        raise InputError(
            f"{spec.name} learns only from labelled rows, and {data.source.name} has "
            f"{counted(data.examples, 'row')} of {counted(len(data.labels), 'label')}. "
            f"Use --model {FROM_NAMES}, which learns from the names."
        )
    if start is None:
        _suggest_the_ready_model(experiment, spec)
        return
    if start.task != data.task:
        raise InputError(
            f"--from names a model for the {start.task} task, and this data is for the {data.task} task. "
            "Leave out --from, or name another model."
        )
    if start.task == "aspect":
        return
    if new := [label for label in experiment.labels if label not in start.labels]:
        log.info(f"New labels: {listed(new)}.")
    if gone := [label for label in start.labels if label not in experiment.labels]:
        log.warning(f"No row has the earlier model's labels {listed(gone)}, so the new model lacks them.")
    before, again = manifest_of(start).origin.examples, int(was_trained_on(start, data.texts).sum())
    if again < before / 2 and "start_from" not in spec.settings:
        log.warning(
            f"{spec.name} is trained afresh, and only {again:,} of the earlier model's {before:,} examples "
            f"are in {data.source.name}. To keep what they taught, give the earlier files too."
        )


def _suggest_the_ready_model(experiment: Experiment, spec: Spec) -> None:
    """The ready model is not the default start, because the texts need not be reviews."""
    ready = ready_contenders(experiment.data.task, experiment.labels, experiment.given.language.code)
    is_bare = not spec.settings.keys() & {"encoder", "start_from"}
    # The gain has been measured only in English.
    if is_bare and Spec(spec.name).having(start_from=ENGLISH) in ready:
        log.info(f"For reviews, try --from {ENGLISH}, with which {spec.name} needs fewer labels.")
