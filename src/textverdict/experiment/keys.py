"""Keys tell one run, and one trial, from another. Each is a hash of all that decides a result."""

import hashlib
from collections.abc import Sequence

from textverdict.experiment.design import Experiment
from textverdict.experiment.reading import RunData
from textverdict.models.spec import Spec, split_spec
from textverdict.options.training import CompareOptions
from textverdict.paths import local_path
from textverdict.runtime.model import manifest_of
from textverdict.storage.manifest import hash_file

_ROWS_AT_ONCE = 10_000


def key_of(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]


def experiment_key(experiment: Experiment) -> str:
    """Hash the rows, their splits and how they are judged. The budget and the contenders are left out."""
    options, given = experiment.options, experiment.given
    facts = (
        type(options).__name__,
        options.folds,
        options.protocol,
        experiment.metric,
        options.precision,
        options.seed,
        options.seeds,
        *([manifest_of(experiment.start_from).files] if experiment.start_from else []),
        *([sorted(given.names.items()), given.unlabelled] if given.names or given.unlabelled else []),
    )
    return _with_rows(ascii(facts), given)


def files_key(spec: Spec) -> str:
    """Hash what is in the local files and folders that `spec` names, such as an encoder's."""
    roots = [path for name in spec.paths() if (path := local_path(name)).exists()]
    files = (file for root in roots for file in (sorted(root.rglob("*")) if root.is_dir() else [root]))
    return key_of([(file.name, hash_file(file)) for file in files if file.is_file()])


def released_fingerprint(experiment: Experiment, named: Sequence[Spec], budget: float) -> str:
    """Return the one key that version 0.1.0 gave a whole run, so that its output folders are recognised."""
    options = experiment.options
    specs = [
        f"Spec(name={name!r}, given={tuple(given.items())!r})"
        for name, given in map(split_spec, map(str, named))
    ]
    models = f"({', '.join(specs)}{',' * (len(specs) == 1)})"
    command, tolerance = (
        ("compare", options.tolerance) if isinstance(options, CompareOptions) else ("train", None)
    )
    text = (
        f"(Options(command={command!r}, models={models}, budget={budget!r}, folds={options.folds!r}, "
        f"protocol={options.protocol!r}, metric={options.metric!r}, tolerance={tolerance!r}, "
        f"precision={options.precision!r}, seed={options.seed!r}), '0.1.0')"
    )
    return _with_rows(text, experiment.given)


def _with_rows(text: str, given: RunData) -> str:
    digest = hashlib.sha256(text.encode("ascii", "backslashreplace"))
    for part in (given.data, given.test, given.validation):
        for column in (part.texts, part.targets, part.groups, part.times) if part else (None,):
            for start in range(0, len(column or ()) + 1, _ROWS_AT_ONCE):
                digest.update(ascii(list((column or ())[start : start + _ROWS_AT_ONCE])).encode())
        for row in (part and part.opinions) or ():
            digest.update(ascii(row).encode())
    return digest.hexdigest()
