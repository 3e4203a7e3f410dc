"""A deployment is a model folder with only what running needs, and a card on running it elsewhere."""

from pathlib import Path

from textverdict.errors import InputError
from textverdict.runtime.model import Model, export, files_of, folder_of, manifest_of
from textverdict.runtime.tokens import EncoderTokenizer
from textverdict.storage.guard import protect_inputs
from textverdict.storage.manifest import CARD
from textverdict.storage.output import claim, remove

_HEADING = "## Running it without textverdict"
_SCRIPT = """
`encoder.onnx` is a standard ONNX file. It takes one text's token ids, with no padding, and gives a vector.
Run this in the model's folder, after `pip install onnxruntime tokenizers safetensors`:

```python
import json
from pathlib import Path

import numpy as np
import onnxruntime
from safetensors.numpy import load_file
from tokenizers import Tokenizer

manifest = json.loads(Path("manifest.json").read_text())
calibration, head = manifest["calibration"], load_file("head.safetensors")
onnxruntime.set_default_logger_severity(3)  # It would warn of an optional input.
session = onnxruntime.InferenceSession("encoder.onnx")
tokenizer = Tokenizer.from_file("tokenizer.json")
tokenizer.encode_special_tokens = True


def probabilities(text):
    ids = tokenizer.encode({prompt}text).ids
    if len(ids) > {limit}:  # A long text keeps its start and its end.
        ids = ids[:{start}] + ids[-{end}:]
    vector = session.run(None, {{"pieces": np.array(ids, dtype=np.int64)}})[0].ravel()
    logits = (vector @ head["weights"] + head["bias"]) * calibration["scale"]
    {link}
    return dict(zip(manifest["labels"], chances.tolist()))


print(probabilities("It arrived late."))
```
"""
_SOFTMAX = "chances = np.exp(logits - np.logaddexp.reduce(logits))"
_SIGMOID = 'chances = 1 / (1 + np.exp(-logits - np.array(calibration.get("offsets") or 0)))'


def deploy(model: Model, out: Path, *, overwrite: bool) -> None:
    protect_inputs(out, [folder_of(model), *files_of(model)])
    with claim(out) as output:
        if output.written_files() and not overwrite:
            raise InputError(f"{out} holds another model or run. Add --overwrite, or choose another --out.")
        with output.staging() as draft:
            export(model, draft)
            _remove_optional_files(model, draft)
            card = (draft / CARD).read_text("utf-8")
            if _HEADING not in card and (script := _standalone_script(model)):
                (draft / CARD).write_text(f"{card}\n{_HEADING}\n{script}", "utf-8")
        remove(output.work)


def _remove_optional_files(model: Model, folder: Path) -> None:
    """These are the encoders' float weights, from which only further training starts."""
    manifest = manifest_of(model)
    for name in manifest.files:
        if name.endswith(manifest.optional):
            remove(folder / name)


def _standalone_script(model: Model) -> str | None:
    """Only a lone encoder under a linear head is short enough to run without our code."""
    manifest = manifest_of(model)
    if manifest.scorer != "onnx" or manifest.config["clean"] != "none":
        return None
    tokenizer, limit = EncoderTokenizer.load(folder_of(model), None), manifest.config["max_pieces"]
    start = len(tokenizer.opening) + tokenizer.head_and_room(limit)[0]
    return _SCRIPT.format(
        prompt='Path("prompt.txt").read_text("utf-8") + ' if tokenizer.prompt else "",
        limit=limit,
        start=start,
        end=limit - start,
        link=_SIGMOID if manifest.calibration.multilabel else _SOFTMAX,
    )
