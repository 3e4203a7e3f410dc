"""Time saved models beside inference engines that run the same weights, on many texts and on one."""

import json
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file

import textverdict as tv
from benchmarks.machine import THREADS
from benchmarks.speed.levers import BERT_BASE, MINILM, saved_model
from benchmarks.speed.peers import ENGINES, Runner, states_of
from benchmarks.speed.turns import take_turns
from textverdict.runtime.hub import fetch_encoder
from textverdict.runtime.scorers import LinearHead
from textverdict.runtime.tokens import EncoderTokenizer

_ENCODERS = {"MiniLM-L6": MINILM, "bert-base": BERT_BASE}
# A round has so many texts, which take one or two seconds.
_TEXTS = {
    ("MiniLM-L6", "tweets"): 400,
    ("MiniLM-L6", "IMDB"): 56,
    ("bert-base", "tweets"): 80,
    ("bert-base", "IMDB"): 10,
}
_ROUNDS, _TOKENS_A_BATCH, _LIMIT, _CALIBRATED_ON = 12, (1, 256, 1024), 256, 32

Predict = Callable[[Sequence[str]], Any]


def measure() -> dict[str, Any]:
    random = np.random.default_rng(0)
    texts = {
        name: random.permutation(np.array(tv.read(f"dataset:{source}").texts, dtype=object)).tolist()
        for name, source in (("tweets", "disaster-tweets"), ("IMDB", "imdb"))
    }
    figures: dict[str, Any] = {}
    for size, encoder in _ENCODERS.items():
        folder = saved_model(encoder)[0]
        _convert(folder, encoder, texts["tweets"][-_CALIBRATED_ON:])
        for data in texts:
            figures[f"{size}, {data}"] = _race(folder, texts[data], _TEXTS[size, data], alone=False)
        figures[f"{size}, one tweet"] = _race(
            folder, texts["tweets"], _TEXTS[size, "tweets"] // 4, alone=True
        )
        model, some = tv.load(folder), texts["tweets"][:100] + texts["IMDB"][:10]
        gaps = [
            abs(together.confidence - model.predict([text])[0].confidence)
            for text, together in zip(some, model.predict(some), strict=True)
        ]
        figures.setdefault("gap_alone_and_in_a_batch", {})[size] = max(gaps)
    return figures


def _converted(folder: Path, engine: str) -> Path:
    return folder.with_name(f"{folder.name}-{ENGINES[engine].__name__}")


def _convert(folder: Path, encoder: str, samples: Sequence[str]) -> None:
    source = folder.with_name(f"{folder.name}-source")
    shutil.copytree(folder / "encoder", source, dirs_exist_ok=True)
    for path in fetch_encoder(encoder).folder.glob("tokenizer*"):
        shutil.copyfile(path, source / path.name)
    ids = [tokens.ids for tokens in EncoderTokenizer.load(folder, None).texts(samples, _LIMIT)]
    for name, engine in ENGINES.items():
        _converted(folder, name).mkdir(exist_ok=True)
        engine.convert(source, ids, _converted(folder, name))


def _race(folder: Path, texts: Sequence[str], count: int, *, alone: bool) -> dict[str, Any]:
    """In the first turn, which is not counted, each engine finds its fastest way."""
    rounds = [texts[n * count : (n + 1) * count] for n in range(_ROUNDS + 1)]
    contenders = {name: partial(_peer, name, folder, rounds, alone) for name in ENGINES}
    runs = take_turns({"textverdict": partial(_ours, folder, rounds, alone), **contenders}, _ROUNDS + 1)
    return {
        "texts_per_second": {name: _ROUNDS * count / sum(run.seconds[1:]) for name, run in runs.items()},
        "ways": {name: (_converted(folder, name) / "way.txt").read_text() for name in ENGINES},
    }


def _work(predict: Predict, texts: Sequence[str], alone: bool) -> float:
    started = time.perf_counter()
    for part in [[text] for text in texts] if alone else [texts]:
        predict(part)
    return time.perf_counter() - started


def _ours(folder: Path, rounds: Sequence[Sequence[str]], alone: bool, turns: Iterator[int]) -> None:
    model = tv.load(folder, threads=THREADS)
    for turn in turns:
        _work(model.predict, rounds[turn], alone)


def _peer(
    name: str, folder: Path, rounds: Sequence[Sequence[str]], alone: bool, turns: Iterator[int]
) -> None:
    tokenizer, head = EncoderTokenizer.load(folder, None), LinearHead.load(folder)
    weights = load_file(folder / "encoder" / "model.safetensors")
    pooler = LinearHead(weights["pooler.dense.weight"].T.copy(), weights["pooler.dense.bias"])
    takes_mean = "pooling=mean" in json.loads((folder / "manifest.json").read_bytes())["spec"]

    def predict(runner: Runner, tokens_a_batch: int, texts: Sequence[str]) -> Any:
        states = states_of(runner, [tokens.ids for tokens in tokenizer.texts(texts, _LIMIT)], tokens_a_batch)
        if takes_mean:
            return head(np.array([text.mean(axis=0) for text in states])).argmax(axis=1)
        return head(np.tanh(pooler(np.array([text[0] for text in states])))).argmax(axis=1)

    runners = {way: open_runner() for way, open_runner in ENGINES[name].ways(_converted(folder, name))}
    ways = {
        f"{way}, " + ("text by text" if tokens == 1 else f"{tokens} tokens a batch"): partial(
            predict, runner, tokens
        )
        for (way, runner), tokens in product(runners.items(), (1,) if alone else _TOKENS_A_BATCH)
    }
    for turn in turns:
        if turn == 0:
            best = _fastest(ways, rounds[0], alone)
            (_converted(folder, name) / "way.txt").write_text(best)
        _work(ways[best], rounds[turn], alone)


def _fastest(ways: dict[str, Predict], texts: Sequence[str], alone: bool) -> str:
    """Try every way on a few texts, and the three fastest twice on all."""
    few = texts[: max(len(texts) // 3, 4)]
    for predict in ways.values():
        _work(predict, texts[:2], alone)
    finalists = sorted(ways, key=lambda way: _work(ways[way], few, alone))[:3]
    return min(finalists, key=lambda way: min(_work(ways[way], texts, alone) for _ in range(2)))
