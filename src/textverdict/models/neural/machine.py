"""A `Machine` holds the device, number format and thread count that torch uses here."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from time import perf_counter

import torch

from textverdict.errors import InputError
from textverdict.runtime.hardware import Hardware, available_memory


@dataclass(frozen=True)
class Machine:
    device: torch.device
    bfloat16: bool
    threads: int

    @classmethod
    def of(cls, hardware: Hardware) -> "Machine":
        has_gpu = torch.cuda.is_available()
        device = torch.device(
            ("cuda" if has_gpu else "cpu") if hardware.device == "auto" else hardware.device
        )
        if device.type == "cpu":
            return cls(device, _cpu_has_bfloat16(), hardware.threads)
        if not has_gpu or (device.index or 0) >= torch.cuda.device_count():
            raise InputError(f"--device {hardware.device}: torch finds no such GPU. Use --device cpu.")
        return cls(device, torch.cuda.get_device_capability(device)[0] >= 8, hardware.threads)

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bfloat16)

    def free_memory(self) -> int:
        return torch.cuda.mem_get_info(self.device)[0] if self.device.type == "cuda" else available_memory()

    @contextmanager
    def working(self) -> Iterator[None]:
        """Apply the thread count, and restore the caller's count and random state afterwards."""
        threads = torch.get_num_threads()
        torch.set_num_threads(self.threads)
        try:
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
                yield
        finally:
            torch.set_num_threads(threads)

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


def _cpu_has_bfloat16() -> bool:
    """Check for native bfloat16, because emulating it is slower than float32."""
    return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
