"""Time `serve` against a plain FastAPI wrapper around transformers' `pipeline`, with the same weights.

The clients share the machine with the servers. Each sends one tweet, and its next when the answer has come.
"""

import asyncio
import itertools
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import aiohttp
import numpy as np

import textverdict as tv
from benchmarks.speed.commands import COMMAND
from benchmarks.speed.levers import MINILM

_CLIENTS, _TURNS, _SECONDS_A_TURN, _TEXTS = 32, 3, 20, 1000


def measure() -> dict[str, Any]:
    data = tv.read("dataset:disaster-tweets")
    texts, few = data.texts[:_TEXTS], data.take(range(100))
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        model = tv.train(data, f"bert,encoder={MINILM},steps=20", validation=few, test=few, out=folder).model
        expected = [prediction.as_json("text") for prediction in model.predict(texts)]
        commands = {
            "textverdict": [*COMMAND, "serve", folder, "--quiet", "--port"],
            "pipeline": [sys.executable, "-m", __name__, folder],
        }
        addresses = {}
        for name, command in commands.items():
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            stack.callback(stack.enter_context(subprocess.Popen([*command, str(port)])).terminate)
            addresses[name] = f"http://127.0.0.1:{port}"
        return asyncio.run(_load(addresses, texts, expected))


async def _load(addresses: dict[str, str], texts: Any, expected: list[Any]) -> dict[str, Any]:
    seen = {
        name: {"latencies": [], "health": [], "errors": 0, "different": 0, "seconds": 0.0}
        for name in addresses
    }
    rows = {name: itertools.cycle(range(len(texts))) for name in addresses}

    async def client(name: str, until: float, numbers: Iterator[int]) -> None:
        while (started := time.perf_counter()) < until:
            row = next(numbers)
            async with session.post(f"{addresses[name]}/predict", json={"inputs": [texts[row]]}) as response:
                seen[name]["errors"] += not response.ok
                if response.ok and name == "textverdict":
                    seen[name]["different"] += (await response.json())["predictions"] != [expected[row]]
                await response.read()
            seen[name]["latencies"].append(time.perf_counter() - started)

    async def health(name: str, until: float) -> None:
        while (started := time.perf_counter()) < until:
            async with session.get(f"{addresses[name]}/health", raise_for_status=True):
                seen[name]["health"].append(time.perf_counter() - started)
            await asyncio.sleep(0.5)

    async with aiohttp.ClientSession() as session:
        for address in addresses.values():
            await _wait_for(session, address)
        for _, name in itertools.product(range(_TURNS), addresses):
            started = time.perf_counter()
            until = started + _SECONDS_A_TURN
            await asyncio.gather(
                health(name, until), *(client(name, until, rows[name]) for _ in range(_CLIENTS))
            )
            seen[name]["seconds"] += time.perf_counter() - started
    return {
        "servers": {
            name: {
                "requests_per_second": len(each["latencies"]) / each["seconds"],
                "median_ms": 1000 * np.median(each["latencies"]),
                "p99_ms": 1000 * np.quantile(each["latencies"], 0.99),
                "slowest_health_ms": 1000 * max(each["health"]),
                "errors": each["errors"],
            }
            for name, each in seen.items()
        },
        "answers_unlike_predict": seen["textverdict"]["different"],
    }


async def _wait_for(session: aiohttp.ClientSession, address: str) -> None:
    for _ in range(240):
        try:
            async with session.post(f"{address}/predict", json={"inputs": ["Warming up."]}):
                return
        except aiohttp.ClientConnectionError:
            await asyncio.sleep(0.5)
    raise TimeoutError(f"No server came up at {address}.")


def _plain_server(folder: str, port: str) -> None:
    import transformers
    import uvicorn
    from fastapi import FastAPI

    from textverdict.runtime.hub import fetch_encoder

    classify = transformers.pipeline(
        "text-classification", f"{folder}/encoder", tokenizer=str(fetch_encoder(MINILM).folder), device="cpu"
    )
    app = FastAPI()

    @app.post("/predict")
    def predict(body: dict[str, list[str]]) -> Any:
        return {"predictions": classify(body["inputs"])}

    @app.get("/health")
    async def health() -> Any:
        return {"status": "ok"}

    uvicorn.run(app, port=int(port), log_level="warning")


if __name__ == "__main__":
    _plain_server(*sys.argv[1:])
