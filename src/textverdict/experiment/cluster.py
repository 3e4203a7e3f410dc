"""This module trains and predicts on a Dask cluster, whose workers share no disk with this machine.

All that a task needs travels with it, so Dask can run it again if its worker dies.
"""

import logging
import sys
import tempfile
import time
import warnings
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from threading import Condition, Event, Lock
from typing import Any, TypeVar

import dask
import distributed
from distributed.system import MEMORY_LIMIT

from textverdict.clock import now
from textverdict.data.dataset import Item
from textverdict.errors import InputError, UnavailableError
from textverdict.evaluation.calibration import Calibration
from textverdict.experiment.executors import Executor
from textverdict.lazy import import_member
from textverdict.models.catalogue import entry_for
from textverdict.models.context import Context, ignore_progress
from textverdict.models.fitting import fit_model
from textverdict.models.problem import Problem
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.paths import local_path, using_copies
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import (
    Model,
    copy_files,
    detached,
    hardware_of,
    manifest_of,
    on_hardware,
    open_model,
    runs_on_torch,
    unload,
)
from textverdict.runtime.prediction import Prediction
from textverdict.version import source_digest

T = TypeVar("T")
Files = dict[str, bytes]
LOCAL = "local"
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
# By default Dask gives a worker with one thread only one core's share of the machine's memory.
_WORKER_FLAGS = "--nthreads 1 --memory-limit 0"
_NEURAL_LIBRARIES = ("torch", "transformers", "huggingface_hub", "onnx", "spacy")
_SETTINGS = {
    # A fit holds the interpreter for long stretches, and its tasks carry their data.
    "distributed.admin.large-graph-warning-threshold": "1 TB",
    "distributed.admin.tick.limit": "1h",
}
# torch's threads and random state belong to the whole process.
_TASK_LOCK = Lock()

log = logging.getLogger(__name__)


@contextmanager
def connect(address: str, threads: int | None) -> Iterator["Cluster"]:
    """Connect to a scheduler, or start a local cluster.

    `threads` is the number for each task. By default a local worker uses one, and a remote worker uses all of
    its machine's cores.
    """
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        target: Any = address
        if address == LOCAL:
            threads = threads or 1
            stack.enter_context(_without_rerunning_main())
            target = stack.enter_context(
                distributed.LocalCluster(
                    n_workers=max(Hardware.choose().threads // threads, 1),
                    threads_per_worker=1,
                    host="127.0.0.1",
                    dashboard_address=None,
                    memory_limit=0,
                    silence_logs=logging.CRITICAL,
                )
            )
        try:
            client = stack.enter_context(
                distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address}. Give the address that 'dask scheduler' printed, "
                "or --cluster local."
            ) from error
        yield Cluster(client, address, threads)


@contextmanager
def _without_rerunning_main() -> Iterator[None]:
    """Keep spawned workers from running the user's script, which may have no `__main__` guard.

    multiprocessing imports the main module again in each child, unless its spec is named `__main__`.
    """
    main = sys.modules["__main__"]
    original = getattr(main, "__spec__", None)
    main.__spec__ = ModuleSpec("__main__", None)
    try:
        yield
    finally:
        main.__spec__ = original


class Cluster(Executor):
    remote = True

    def __init__(self, client: Any, address: str, threads: int | None) -> None:
        self._client, self._address, self._threads = client, address, threads
        self._stopped = Event()
        self._sent: dict[str, Any] = {}
        self._sending = Lock()
        self._warned_of_pause = False
        self._busy_gpus: set[str] = set()
        self._gpu_freed = Condition()
        self._wait_for_a_worker()
        self._check_versions()
        self._workers: dict[str, _Worker] = client.run(_describe_worker)
        self._check_memory_limits()
        self.slots = len(client.nthreads())
        log.info(f"Using {self.slots} worker{'s' * (self.slots > 1)} of the cluster at {address}.")

    def fit(
        self,
        spec: Spec,
        problem: Problem,
        context: Context,
        folder: Path,
        calibration: Calibration | None = None,
    ) -> TrainedModel:
        # These take less time to fit than to send.
        if (entry := entry_for(spec.name)).family == "floor" or entry.has_members:
            return super().fit(spec, problem, context, folder, calibration)
        extractors = {other: t for other, t in problem.trained.items() if entry_for(other.name).extracts}
        files = {name: self._files(name) for name in spec.paths() if local_path(name).exists()}
        if entry.is_neural:
            self._require_neural_extra(spec.name)
        reserve = self._reserved_device if entry.is_neural else nullcontext
        with reserve(context.hardware) as hardware:
            portable = replace(context, progress=ignore_progress, shared={}, scratch=None, hardware=hardware)
            # Each machine's clock has its own zero.
            seconds = context.time_limit.deadline - now()
            task = partial(
                _fit,
                spec,
                replace(problem, trained=extractors),
                portable,
                seconds,
                calibration,
                self._threads,
            )
            trained: TrainedModel = self._result(self._submit(task, files))
        context.progress(1.0)
        copy_files(trained.model, folder)
        return replace(trained, model=open_model(folder, context.hardware))

    def together(self, tasks: Sequence[Callable[[], T]], at_once: int) -> list[T]:
        with ThreadPoolExecutor(at_once) as pool:
            futures = [pool.submit(task) for task in tasks]
            try:
                return [future.result() for future in futures]
            except KeyboardInterrupt:
                self._stopped.set()
                raise
            finally:
                pool.shutdown(cancel_futures=True)

    def predict(
        self, model: Model, parts: Iterable[tuple[T, Sequence[Item]]], *, explain: bool
    ) -> Iterator[tuple[T, list[Prediction]]]:
        """Yield each part's predictions in order. Few parts are in flight at once, so memory stays flat."""
        if runs_on_torch(model):
            self._require_neural_extra(manifest_of(model).name)
            if self._local_gpus(hardware_of(model)):
                log.info("Predicting in this process, since the local workers would all share one GPU.")
                yield from ((tag, model.predict(items, explain=explain)) for tag, items in parts)
                return
        sent = self._submit(partial(on_hardware, model, self._threads))
        waiting: deque[tuple[T, Any]] = deque()
        for tag, items in parts:
            waiting.append((tag, self._submit(partial(_predict, items, explain), sent)))
            if len(waiting) > 2 * self.slots:
                oldest, future = waiting.popleft()
                yield oldest, self._result(future)
        yield from ((tag, self._result(future)) for tag, future in waiting)

    def _submit(self, task: Callable[..., Any], *arguments: Any) -> Any:
        if self._stopped.is_set():
            raise CancelledError
        return self._client.submit(task, *arguments, pure=False)

    def _result(self, future: Any) -> Any:
        while True:
            with suppress(TimeoutError, CancelledError):
                future.exception(timeout=1)
            if self._stopped.is_set():
                future.cancel()
                raise CancelledError
            if future.done():
                break
            self._wait_for_a_worker()
        try:
            return future.result()
        except distributed.KilledWorker as error:
            raise MemoryError("each worker that took it died") from error
        except CancelledError as error:
            raise ConnectionError(
                f"The scheduler at {self._address} is gone. Run the command again to resume"
            ) from error

    def _files(self, name: str) -> Any:
        """Send a file or folder once. Dask keeps the task that holds it, so it outlives any worker."""
        with self._sending:
            if name not in self._sent:
                root = local_path(name)
                paths = [path for path in root.rglob("*") if path.is_file()] if root.is_dir() else [root]
                files = {path.relative_to(root.parent).as_posix(): path.read_bytes() for path in paths}
                self._sent[name] = self._submit(partial(_FileBundle, root.name, files))
            return self._sent[name]

    def _wait_for_a_worker(self) -> None:
        # Dask's own wait_for_workers leaves out a worker that is paused for memory, though its task goes on.
        deadline = time.monotonic() + _WORKER_SECONDS
        while not self._client.nthreads():
            if time.monotonic() >= deadline:
                raise ConnectionError(
                    f"The cluster at {self._address} has had no worker for {_WORKER_SECONDS} seconds. "
                    f"Start one with 'dask worker {self._address} {_WORKER_FLAGS}', and run the command again"
                )
            time.sleep(0.1)
        statuses = {worker["status"] for worker in self._client.scheduler_info()["workers"].values()}
        if statuses == {"paused"} and not self._warned_of_pause:
            self._warned_of_pause = True
            log.warning(
                "Dask has paused the workers, which are near their memory limit. They finish their tasks but "
                f"start no others. If the run stalls, restart them with {_WORKER_FLAGS}."
            )

    def _check_memory_limits(self) -> None:
        machines: dict[str, list[_Worker]] = defaultdict(list)
        for worker in self._workers.values():
            machines[worker.host].append(worker)
        for host, workers in machines.items():
            limits = [worker.memory_limit or worker.machine_memory for worker in workers]
            if sum(limits) < workers[0].machine_memory / 2:
                log.warning(
                    f"A worker on {host} may use only {min(limits) / 1e9:.1f} of its machine's "
                    f"{workers[0].machine_memory / 1e9:.1f} GB, and Dask stops a task that needs more. "
                    f"Start it with {_WORKER_FLAGS} to lift the limit."
                )

    def _require_neural_extra(self, name: str) -> None:
        for address, worker in self._workers.items():
            if worker.missing_libraries:
                raise UnavailableError(
                    f"{name} needs {worker.missing_libraries[0]}, which the worker at {address} lacks. "
                    "Install textverdict with its neural extra on every worker."
                )

    def _local_gpus(self, hardware: Hardware) -> list[str]:
        """List the GPUs that local workers would share. A remote worker chooses among its own."""
        if self._address != LOCAL:
            return []
        gpus: list[str] = import_member("models.neural.machine:gpus_for", "A network")(hardware)
        return gpus

    @contextmanager
    def _reserved_device(self, hardware: Hardware) -> Iterator[Hardware]:
        """Wait for a free GPU, if local workers use any, so that each GPU has one fit at a time."""
        if not (gpus := self._local_gpus(hardware)):
            yield hardware
            return
        with self._gpu_freed:
            gpu = self._gpu_freed.wait_for(lambda: next((g for g in gpus if g not in self._busy_gpus), ""))
            self._busy_gpus.add(gpu)
        try:
            yield replace(hardware, device=gpu)
        finally:
            with self._gpu_freed:
                self._busy_gpus.remove(gpu)
                self._gpu_freed.notify_all()

    def _check_versions(self) -> None:
        try:
            with warnings.catch_warnings(action="ignore"):
                others = [
                    worker
                    for worker, digest in self._client.run(source_digest).items()
                    if digest != source_digest()
                ]
        except (ImportError, AttributeError):
            others = [self._address]
        if others:
            raise InputError(
                f"A worker at {others[0]} lacks this version of textverdict. Install the same on all."
            )


# The rest runs on the workers.


@dataclass(frozen=True)
class _Worker:
    host: str
    memory_limit: int | None
    machine_memory: int
    missing_libraries: list[str]


def _describe_worker(dask_worker: Any) -> _Worker:
    missing = [name for name in _NEURAL_LIBRARIES if find_spec(name) is None]
    return _Worker(dask_worker.ip, dask_worker.memory_manager.memory_limit, MEMORY_LIMIT, missing)


class _FileBundle:
    """A bundle carries a file or folder. It is a class so that Dask does not search it for tasks."""

    def __init__(self, name: str, files: Files) -> None:
        self._name, self._files = name, files

    def unpack(self, folder: Path) -> Path:
        for name, content in self._files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / self._name


def _fit(
    spec: Spec,
    problem: Problem,
    context: Context,
    seconds: float,
    calibration: Calibration | None,
    threads: int | None,
    bundles: dict[str, _FileBundle],
) -> TrainedModel:
    with _TASK_LOCK, tempfile.TemporaryDirectory(prefix="textverdict-") as scratch:
        context = replace(
            context,
            time_limit=replace(context.time_limit, deadline=now() + seconds),
            hardware=Hardware.choose(threads, context.hardware.device),
        )
        copies = {
            name: bundle.unpack(Path(scratch, str(n))) for n, (name, bundle) in enumerate(bundles.items())
        }
        try:
            with using_copies(copies):
                trained = fit_model(spec, problem, context, Path(scratch, "model"), calibration)
            unload(trained.model)
            return replace(trained, model=detached(trained.model))
        finally:
            # The next fit on this GPU may be another worker's.
            if context.hardware.device.startswith("cuda") and entry_for(spec.name).is_neural:
                import_member("models.neural.machine:release_gpu_memory", spec.name)()


def _predict(items: Sequence[Item], explain: bool, model: Model) -> list[Prediction]:
    with _TASK_LOCK:
        return model.predict(items, explain=explain)
