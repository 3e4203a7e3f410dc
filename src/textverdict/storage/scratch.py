"""A run keeps these files in order to resume. Each is either complete or absent."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save_file

from textverdict.records import from_json, to_json
from textverdict.storage.output import whole_file

T = TypeVar("T")
_SECONDS = "seconds"


def store_arrays(path: Path, arrays: Mapping[str, Any], facts: object) -> None:
    """Store the arrays in one file, with the dataclass `facts` as its metadata."""
    with whole_file(path) as draft:
        contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        save_file(contiguous, draft, {"facts": json.dumps(to_json(facts))})


def stored_arrays(path: Path, kind: type[T]) -> tuple[dict[str, Any], T]:
    with safe_open(path, "numpy") as file:
        names = file.keys()
        return {name: file.get_tensor(name) for name in names}, from_json(
            kind, json.loads(file.metadata()["facts"])
        )


def keep_seconds(scratch: Path, seconds: float) -> None:
    """Record how long the work in `scratch` took, which a resumed run counts against its budget."""
    with whole_file(scratch / _SECONDS) as draft:
        draft.write_text(str(seconds))


def seconds_kept(scratch: Path | None) -> float:
    return float((scratch / _SECONDS).read_text()) if scratch and (scratch / _SECONDS).exists() else 0.0
