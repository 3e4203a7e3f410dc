"""This module says where figures are kept, and describes the machine that measures them."""

import platform
import resource
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from textverdict.runtime.hardware import Hardware

RESULTS = Path(__file__).with_name("results")
THREADS = Hardware.choose().threads
_FEATURES = ("avx2", "avx512f", "avx512_vnni", "avx_vnni", "avx512_bf16", "amx_bf16")


def cpu_kind(described: dict[str, Any]) -> str:
    """Name the instruction set that most decides the speed of a machine that `machine` described."""
    features = set(described["features"])
    if "amx_bf16" in features:
        return "AMX"
    if "avx512_bf16" in features:
        return "bfloat16"
    return "avx512" if "avx512f" in features else "avx2" if "avx2" in features else "other"


def cpu_and_cores(described: dict[str, Any]) -> str:
    return f"{described['threads']} {cpu_kind(described)} core{'s' * (described['threads'] > 1)}"


def gpu_name() -> str | None:
    """Name the GPU that `--device auto` trains on. This loads torch, so `machine` leaves it out."""
    import torch

    from textverdict.models.neural.machine import gpus_for

    return next(map(torch.cuda.get_device_name, gpus_for(Hardware.choose())), None)


def peak_megabytes() -> float:
    """Return this process's peak memory. On Linux `ru_maxrss` includes the parent's, so /proc is read."""
    if sys.platform == "linux":
        return float(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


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
