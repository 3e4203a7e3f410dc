"""`train --from MODEL` goes on from a saved model."""

from textverdict.errors import InputError
from textverdict.experiment.design import Experiment
from textverdict.models.catalogue import entry_for, parse_spec
from textverdict.models.spec import Spec
from textverdict.options.training import TrainOptions
from textverdict.runtime.model import Model, folder_of, manifest_of


def spec_to_train(options: TrainOptions, experiment: Experiment) -> Spec:
    """Return the model that `--model` names, or else one of the same kind as that of `--from`."""
    start = experiment.start_from
    if start is None:
        return parse_spec(options.spec)
    if start.task != experiment.data.task:
        raise InputError(
            f"{options.start_from} is a model for the {start.task} task, and this data is for the "
            f"{experiment.data.task} task. Leave out --from, or name another model."
        )
    spec = parse_spec(options.spec_of(options.model or manifest_of(start).name))
    if not entry_for(spec.name).extracts:
        raise InputError(f"{spec.name} cannot go on from a saved model, and span can. Leave out --from.")
    given = options.start_from
    return spec.having(start_from=str(folder_of(given) if isinstance(given, Model) else given))
