"""Kill compare at random moments, and check that nothing is lost.

    python -m benchmarks.faults

The run replaces an earlier one in the same folder. After each SIGKILL the folder's model must load and be
the earlier or the new one, and each run that gets to its end must have an undisturbed run's scores.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import textverdict as tv
from textverdict.data.demo import DEMOS

_KILLS = 20
_TINY = "encoder=google/bert_uncased_L-2_H-128_A-2"
_MODELS = ("linear-svc,tune=4", f"embedding,{_TINY}", f"bert,{_TINY},steps=200,save_every=0.5", "stack")
_TEXTS = ["Where is my parcel?"]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        models = [word for spec in _MODELS for word in ("--model", spec)]
        flags = [
            "--folds",
            "1",
            "--budget",
            "none",
            "--threads",
            "1",
            "--tolerance",
            "0",
            "--overwrite",
            "--json",
        ]
        command = [
            sys.executable,
            "-m",
            "textverdict",
            "compare",
            str(DEMOS[0].path),
            *models,
            *flags,
            "--out",
        ]
        started = time.monotonic()
        undisturbed = subprocess.run([*command, f"{scratch}/calm"], capture_output=True, check=True).stdout
        seconds, out = time.monotonic() - started, Path(scratch, "killed")
        new = tv.load(f"{scratch}/calm").predict(_TEXTS)

        draw, moments, endings = random.Random(0), Counter(), 0
        while moments.total() < _KILLS:
            earlier = tv.compare(
                DEMOS[0].path, "naive-bayes", folds=1, out=out, overwrite=True
            ).model.predict(_TEXTS)
            while True:
                limit = draw.uniform(0.05, 0.8) * seconds if moments.total() < _KILLS else None
                try:
                    printed = subprocess.run(
                        [*command, out], capture_output=True, check=True, timeout=limit
                    ).stdout
                    break
                except subprocess.TimeoutExpired:
                    finished = len(list(out.rglob("trial.safetensors")))
                    moments[
                        f"{finished} trials done"
                        + ", at a checkpoint" * any(out.rglob("checkpoint.safetensors"))
                    ] += 1
                    assert tv.load(out).predict(_TEXTS) in (earlier, new)
            assert _scores(printed) == _scores(undisturbed)
            assert tv.load(out).predict(_TEXTS) == new
            endings += 1
        print(f"{_KILLS} kills in {endings} runs, each of which ended with the undisturbed scores.")
        print("\n".join(f"{count} with {moment}" for moment, count in sorted(moments.items())))


def _scores(printed: bytes) -> list[object]:
    return [(model["replay"], model["validation"], model["test"]) for model in json.loads(printed)["models"]]


if __name__ == "__main__":
    main()
