"""A `Machine` holds the device, number format and thread count that torch uses here."""

import gc
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import Any, TypeVar

import torch

from textverdict.errors import InputError, is_out_of_memory
from textverdict.runtime.hardware import Hardware, available_memory

T = TypeVar("T")
_warn_once = cache(logging.getLogger(__name__).warning)


@dataclass(frozen=True)
class Machine:
    device: torch.device
    bfloat16: bool
    threads: int

    @classmethod
    def of(cls, hardware: Hardware) -> "Machine":
        if not (gpus := gpus_for(hardware)):
            return cls(torch.device("cpu"), _cpu_has_bfloat16(), hardware.threads)
        device = torch.device(gpus[0])
        return cls(device, torch.cuda.get_device_capability(device)[0] >= 8, hardware.threads)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def free_memory(self) -> int:
        if self.device.type != "cuda":
            return available_memory()
        # The driver counts torch's cache as used, but torch can use it again.
        cached = torch.cuda.memory_reserved(self.device) - torch.cuda.memory_allocated(self.device)
        return torch.cuda.mem_get_info(self.device)[0] + cached

    @contextmanager
    def working(self) -> Iterator[None]:
        """Apply the thread count, and restore the caller's count and random state afterwards.

        If torch runs out of memory in the block, on any device, that becomes Python's own `MemoryError`.
        """
        threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
                yield
        except RuntimeError as error:
            if isinstance(error, torch.OutOfMemoryError) or is_out_of_memory(error):
                raise MemoryError(f"torch ran out of memory on {self.device}") from error
            raise
        finally:
            torch.set_num_threads(threads)

    @contextmanager
    def sparing_onednn(self, network: torch.nn.Module) -> Iterator[None]:
        """Go without oneDNN in the block, unless the matrix products or an LSTM need its speed.

        oneDNN keeps a GELU kernel for each new shape. These small blocks land between the activations, so
        freed memory cannot be reused and the heap grows with the steps. Torch's own GELU adds about 1% to
        the time of a bert-base layer.
        """
        backends: Any = torch.backends
        enabled = backends.mkldnn.enabled
        has_lstm = any(isinstance(module, torch.nn.LSTM) for module in network.modules())
        if backends.mkl.is_available() and not (self.bfloat16 or has_lstm):
            backends.mkldnn.enabled = False
        try:
            yield
        finally:
            backends.mkldnn.enabled = enabled

    @property
    def uses_matrix_units(self) -> bool:
        """Tell whether products run on a GPU's tensor cores or on AMX, rather than on vector units."""
        return self.bfloat16 and (self.device.type == "cuda" or bool(torch.cpu._is_amx_tile_supported()))

    @property
    def has_two_halves(self) -> bool:
        return self.device.type == "cpu" and self.threads % 2 == 0

    def side_by_side(self, work: Callable[..., T], *arguments: Sequence[Any]) -> list[T]:
        """Make two calls at once, each on half of the threads."""
        try:
            return list(_halves(self.threads // 2).map(work, *arguments))
        finally:
            torch.set_num_threads(self.threads)

    @cache  # noqa: B019 (a process meets only a few machines)
    def product_rate(self) -> float:
        """Measure the floating-point operations per second in a matrix product like those of training."""
        left, right = torch.ones(1024, 768, device=self.device), torch.ones(768, 1536, device=self.device)
        seconds = []
        with self.working(), self.autocast():
            for _ in range(6):
                started = perf_counter()
                (left @ right)[0, 0].item()
                seconds.append(perf_counter() - started)
        return 2 * left.numel() * right.shape[1] / sorted(seconds)[1]


@cache
def _halves(threads: int) -> ThreadPoolExecutor:
    def start() -> None:
        # A thread takes the process's count at its first use of torch, and keeps its own after that.
        torch.get_num_threads()
        torch.set_num_threads(threads)

    return ThreadPoolExecutor(2, initializer=start)


def gpus_for(hardware: Hardware) -> list[str]:
    """List the GPUs that `hardware` allows and torch can run on. With none, `auto` means the CPU."""
    if hardware.device == "cpu":
        return []
    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    named = torch.device(hardware.device).index if hardware.device != "auto" else None
    present = [index for index in range(count) if named in (None, index)]
    if usable := [f"cuda:{index}" for index in present if _has_kernels(index)]:
        return usable
    problem = "torch finds no such GPU"
    if present:
        problem = f"the installed torch has no kernels for the {torch.cuda.get_device_name(present[0])}"
    advice = "Install a build of torch that supports it" if present else "Use --device cpu"
    if hardware.device != "auto":
        raise InputError(f"--device {hardware.device}: {problem}. {advice}.")
    if present:
        _warn_once(f"The CPU is used, because {problem}. {advice}.")
    return []


def release_gpu_memory() -> None:
    """Give torch's cached GPU memory back, so that another process can use it."""
    gc.collect()
    torch.cuda.empty_cache()


def _has_kernels(index: int) -> bool:
    """Check a GPU against the architectures that torch was compiled for, such as sm_86 or compute_90.

    Binary code (sm) runs on later GPUs of the same major version, and PTX (compute) on every later GPU.
    """
    major, minor = torch.cuda.get_device_capability(index)
    builds = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    # A build for AMD's GPUs lists neither kind.
    return not builds or any(
        (int(built_major), int(built_minor)) <= (major, minor)
        and (kind == "compute" or int(built_major) == major)
        for kind, built_major, built_minor in builds
    )


def _cpu_has_bfloat16() -> bool:
    """Check for native bfloat16, because emulating it is slower than float32."""
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
