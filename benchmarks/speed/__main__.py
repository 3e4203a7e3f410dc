"""python -m benchmarks.speed [PART ...]

Each part's figures go to benchmarks/results/speed-PART.json as soon as it ends. Run nothing else meanwhile.
"""

import argparse
import json
import logging
import platform
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from benchmarks.speed.table import RESULTS, markdown
from benchmarks.speed.turns import THREADS

PARTS = ("commands", "tfidf", "training", "prediction", "levers")
_FEATURES = ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "avx512_bf16", "amx_bf16")


def machine() -> dict[str, Any]:
    facts = {}
    if Path("/proc/cpuinfo").exists():
        lines = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
        facts = {name.strip(): value.strip() for name, _, value in lines}
    return {
        "cpu": facts.get("model name", platform.processor()),
        "features": [feature for feature in _FEATURES if feature in facts.get("flags", "").split()],
        "threads": THREADS,
        "versions": {
            name: version(name) for name in ("torch", "transformers", "onnxruntime", "scikit-learn")
        },
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default, all")
    parts = parser.parse_args().parts or PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    logging.getLogger("textverdict").setLevel(logging.ERROR)
    for part in parts:
        print(f"Measuring {part}...", flush=True)
        figures = import_module(f"benchmarks.speed.{part}").measure()
        (RESULTS / f"speed-{part}.json").write_text(
            json.dumps({"machine": machine(), **figures}, indent=1) + "\n"
        )
    print(markdown(parts))


if __name__ == "__main__":
    main()
