"""Write the stored figures as the tables of docs/speed.md."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.machine import RESULTS, cpu_kind
from benchmarks.manual import publish


def publish_part(part: str) -> None:
    """Write a table for each kind of CPU that has figures."""
    tables = []
    for path in sorted(RESULTS.glob(f"speed-{part}-*.json")):
        figures = json.loads(path.read_text())
        (title, *header), *body = _TABLES[part](figures)
        tables.append([[f"{cpu_kind(figures['machine'])} CPU: {title}", *header], *body])
    publish("speed.md", part, *tables)


def _training(figures: dict[str, Any]) -> Iterator[list[str]]:
    races = {
        f"{size}, {title}": figures[size][data]
        for size in ("MiniLM-L6", "bert-base")
        for data, title in (("laptop", "Laptop"), ("disaster-tweets", "tweets"))
    }
    rates = [race["examples_per_second"] for race in races.values()]

    def best(rate: dict[str, float], tool: str) -> float:
        return max(value for name, value in rate.items() if name.startswith(tool))

    yield ["examples a second", *races]
    for name in sorted(rates[0], reverse=True):
        yield [name, *(f"{rate[name]:.1f}" for rate in rates)]
    yield [
        "over Trainer's best",
        *(f"**{best(rate, 'textverdict') / best(rate, 'Trainer'):.2f}x**" for rate in rates),
    ]
    for kind in figures["bert-base"]["laptop"]["product_gflops"]:
        yield [
            f"share of the matrix rate in {kind}, and that rate in GFLOPS",
            *(
                f"{race['share_of_product_rate'][kind]:.0%} of {race['product_gflops'][kind]:,.0f}"
                for race in races.values()
            ),
        ]
    yield [
        "a `bert4gcn` step, in `bert-spc` steps",
        *(
            f"{best(rate, 'textverdict') / rate['bert4gcn']:.2f}" if "bert4gcn" in rate else ""
            for rate in rates
        ),
    ]


def _static(figures: dict[str, Any]) -> Iterator[list[str]]:
    yield ["test accuracy, and texts a second", "`static`", "fastText", "`static`'s speed"]
    for data, race in figures.items():
        if data != "machine":
            ours, theirs = rates = list(race["texts_per_second"].values())
            cells = (
                f"{score:.1%}, {rate:,.0f}" for score, rate in zip(race["test"].values(), rates, strict=True)
            )
            yield [data, *cells, f"**{ours / theirs:.2f}x**"]


def _cheap(figures: dict[str, Any]) -> Iterator[list[str]]:
    yield [
        "validation, test, texts a second",
        "the best",
        "within a point",
        "over the best",
        "over `pipeline`",
    ]
    for run, race in figures.items():
        if run != "machine":
            rates = race["texts_per_second"]
            models = (
                f"`{race[role]['name'].split(',')[0]}`: {race[role]['validation']:.1%}, "
                f"{race[role]['test']:.1%}, {rates[role]:,.0f}"
                for role in ("best", "cheap")
            )
            yield [
                f"`{run}`",
                *models,
                *(f"**{rates['cheap'] / rates[peer]:.1f}x**" for peer in ("best", "pipeline")),
            ]


def _prediction(figures: dict[str, Any]) -> Iterator[list[str]]:
    rates = figures["texts_per_second"]
    yield ["bert-base on tweets", "texts a second", "textverdict is"]
    for name, rate in rates.items():
        ours = name == "textverdict"
        yield [
            f"{name}, {figures['precision']}" if ours else name,
            f"{rate:.1f}",
            "" if ours else f"**{rates['textverdict'] / rate:.2f}x**",
        ]


def _engines(figures: dict[str, Any]) -> Iterator[list[str]]:
    races = {work: race["texts_per_second"] for work, race in figures.items() if "texts_per_second" in race}
    yield ["texts a second", *next(iter(races.values())), "over the fastest engine"]
    for work, rates in races.items():
        ours, *peers = rates.values()
        yield [
            work,
            *(f"{rate:.{int(rate < 100)}f}" for rate in rates.values()),
            f"**{ours / max(peers):.2f}x**",
        ]


def _tfidf(figures: dict[str, Any]) -> Iterator[list[str]]:
    seconds, rates = figures["training_seconds"], figures["texts_per_second"]
    yield ["IMDB", "training, seconds", "peak MB", "prediction, texts a second"]
    for name in seconds:
        ratios = seconds[name] / seconds["textverdict"], rates["textverdict"] / rates[name]
        training, predicting = ("" if name == "textverdict" else f" (**{ratio:.1f}x**)" for ratio in ratios)
        yield [
            name,
            f"{seconds[name]:.1f}{training}",
            f"{figures['training_megabytes'][name]:,.0f}",
            f"{rates[name]:,.0f}{predicting}",
        ]


def _commands(figures: dict[str, Any]) -> Iterator[list[str]]:
    yield ["command", "seconds", "peak MB"]
    for name, run in (figures["cold_start"] | figures["streaming"]).items():
        yield [name, f"{run['seconds']:.2f}", f"{run['megabytes']:.0f}"]


def _levers(figures: dict[str, Any]) -> Iterator[list[str]]:
    yield ["validation accuracy", "run in float32", "run in int8", "int8 agrees"]
    for name, row in figures.items():
        if name != "machine":
            yield [
                name,
                *(f"{row[key]:.1%}" if key in row else "" for key in ("float32", "int8", "agreement")),
            ]


def _aspects(figures: dict[str, Any]) -> Iterator[list[str]]:
    rates = figures["sentences_per_second"]
    yield ["work", "speed"]
    for name, rate in rates.items():
        ratio = "" if name == "bert4gcn" else f" (**{rate / rates['bert4gcn']:.1f}x**)"
        yield [name, f"{rate:.0f} sentences a second{ratio}"]


def _serving(figures: dict[str, Any]) -> Iterator[list[str]]:
    yield [
        "server",
        "requests a second",
        "median, ms",
        "99th percentile, ms",
        "slowest /health, ms",
        "errors",
    ]
    for name, server in figures["servers"].items():
        yield [name, *(f"{figure:,.0f}" for figure in server.values())]


_TABLES = {
    "aspects": _aspects,
    "serving": _serving,
    "training": _training,
    "prediction": _prediction,
    "engines": _engines,
    "tfidf": _tfidf,
    "static": _static,
    "cheap": _cheap,
    "commands": _commands,
    "levers": _levers,
}
