"""One thread runs the model. Requests that arrive while it works go through together."""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

from textverdict.data.dataset import Item
from textverdict.runtime.model import Model, runs_on_torch
from textverdict.runtime.prediction import Prediction

_INPUTS_IN_A_BATCH = 64
# The queue's limit counts a long text as several.
_CHARACTERS_PER_SLOT = 2000


class Overloaded(Exception):
    """The queue is full."""


@dataclass(frozen=True)
class _Request:
    items: Sequence[Item]
    explain: bool
    answer: "asyncio.Future[list[Prediction]]"


class Batcher:
    def __init__(self, model: Model, most_waiting: int) -> None:
        self._model, self._most_waiting = model, most_waiting
        # In torch the last digits of an answer depend on the rest of its batch.
        self._batches = not runs_on_torch(model)
        self._thread = ThreadPoolExecutor(1, "model")
        self._queue: deque[_Request] = deque()
        self._running: asyncio.Task[None] | None = None
        self.waiting = 0

    async def predict(self, items: Sequence[Item], *, explain: bool) -> list[Prediction]:
        """Queue the items and wait for their predictions. An idle server accepts a request of any size."""
        slots = sum(1 + len(item.text) // _CHARACTERS_PER_SLOT for item in items)
        if self.waiting and self.waiting + slots > self._most_waiting:
            raise Overloaded
        self._queue.append(request := _Request(items, explain, asyncio.get_running_loop().create_future()))
        if self._running is None or self._running.done():
            self._running = asyncio.create_task(self._work())
        self.waiting += slots
        try:
            return await request.answer
        finally:
            self.waiting -= slots

    def close(self) -> None:
        self._thread.shutdown()

    async def _work(self) -> None:
        while self._queue:
            batch = [self._queue.popleft()]
            room = _INPUTS_IN_A_BATCH - len(batch[0].items) if self._batches and not batch[0].explain else -1
            while self._queue and not self._queue[0].explain and len(self._queue[0].items) <= room:
                batch.append(self._queue.popleft())
                room -= len(batch[-1].items)
            results = await asyncio.get_running_loop().run_in_executor(self._thread, self._answer, batch)
            for request, result in zip(batch, results, strict=True):
                if request.answer.cancelled():
                    continue
                if isinstance(result, Exception):
                    request.answer.set_exception(result)
                else:
                    request.answer.set_result(result)

    def _answer(self, batch: Sequence[_Request]) -> Sequence[list[Prediction] | Exception]:
        try:
            items = [item for request in batch for item in request.items]
            predictions = iter(self._model.predict(items, explain=batch[0].explain))
        except Exception as error:
            # One bad request must not fail the others in its batch.
            return [error] if len(batch) == 1 else [self._answer([request])[0] for request in batch]
        return [list(islice(predictions, len(request.items))) for request in batch]
