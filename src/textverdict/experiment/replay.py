"""The command that runs a comparison again, with all that the clock decided fixed."""

import os
import shlex
from typing import Any

from textverdict.data.dataset import Dataset
from textverdict.data.readers import ReadOptions
from textverdict.experiment.study import Study


def data_arguments(source: Any, test: Any, validation: Any, reading: ReadOptions) -> list[str]:
    flags = [
        ("test", test is not None and _name(test)),
        ("validation", validation is not None and _name(validation)),
        *(("text-column", column) for column in reading.text_columns),
        *(
            (f"{role}-column", getattr(reading, f"{role}_column"))
            for role in ("label", "aspect", "group", "time")
        ),
        *((name, getattr(reading, name)) for name in ("task", "format", "encoding")),
    ]
    return [_name(source), *(word for flag, value in flags if value for word in (f"--{flag}", value))]


def replay_command(study: Study, data: list[str]) -> str:
    """For a POSIX shell."""
    options = study.options
    flags = [
        *(("model", c.trials[0].trained.model.spec) for c in study.done if c.family != "floor"),
        ("budget", "none"),
        *((name, getattr(options, name)) for name in ("folds", "metric", "tolerance", "precision")),
        ("protocol", "paper" if options.protocol == "paper" else None),
        ("seed", options.seed),
        ("threads", study.hardware.threads),
        ("out", "replay"),
    ]
    words = (word for flag, value in flags if value is not None for word in (f"--{flag}", str(value)))
    return shlex.join(["textverdict", "compare", *data, *words])


def _name(source: Any) -> str:
    """A frame has no name, and the user has to save it."""
    name = (
        source.source.name
        if isinstance(source, Dataset)
        else os.fspath(source)
        if isinstance(source, str | os.PathLike)
        else "DATA"
    )
    return f"./{name}" if name.startswith("-") and name != "-" else name
