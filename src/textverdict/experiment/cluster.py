"""This module trains and predicts on a Dask cluster, whose workers share no disk with this machine.

All that a task needs travels with it, so Dask can run it again if its worker dies.
"""

import logging
import tempfile
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event, Lock
from typing import Any, TypeVar

import dask
import distributed

from textverdict.clock import now
from textverdict.data.dataset import Item
from textverdict.errors import InputError
from textverdict.evaluation.calibration import Calibration
from textverdict.experiment.executors import Executor
from textverdict.models.catalogue import entry_for
from textverdict.models.context import Context, ignore_progress
from textverdict.models.fitting import fit_model
from textverdict.models.problem import Problem
from textverdict.models.spec import Spec
from textverdict.models.trained import TrainedModel
from textverdict.paths import local_path, using_copies
from textverdict.runtime.hardware import Hardware
from textverdict.runtime.model import Model, copy_files, detached, on_hardware, open_model
from textverdict.runtime.prediction import Prediction
from textverdict.version import source_digest

T = TypeVar("T")
Files = dict[str, bytes]
LOCAL = "local"
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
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


class Cluster(Executor):
    remote = True

    def __init__(self, client: Any, address: str, threads: int | None) -> None:
        self._client, self._address, self._threads = client, address, threads
        self._stopped = Event()
        self._sent: dict[str, Any] = {}
        self._sending = Lock()
        self._wait_for_a_worker()
        self._check_workers()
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
        portable = replace(context, progress=ignore_progress, shared={}, scratch=None)
        # Each machine's clock has its own zero.
        seconds = context.time_limit.deadline - now()
        task = partial(
            _fit, spec, replace(problem, trained=extractors), portable, seconds, calibration, self._threads
        )
        files = {name: self._files(name) for name in spec.paths() if local_path(name).exists()}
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
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ConnectionError(
                f"The cluster at {self._address} has had no worker for {_WORKER_SECONDS} seconds. "
                f"Start one with 'dask worker {self._address} --nthreads 1', and run the command again"
            ) from None

    def _check_workers(self) -> None:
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
        with using_copies(copies):
            trained = fit_model(spec, problem, context, Path(scratch, "model"), calibration)
        return replace(trained, model=detached(trained.model))


def _predict(items: Sequence[Item], explain: bool, model: Model) -> list[Prediction]:
    with _TASK_LOCK:
        return model.predict(items, explain=explain)
