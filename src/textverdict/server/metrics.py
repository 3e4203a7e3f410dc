"""This module keeps the server's Prometheus metrics. No label holds anything that a client chose."""

from collections.abc import Callable
from time import perf_counter

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    def __init__(self, waiting: Callable[[], float]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.requests = Counter(
            "textverdict_requests", "Requests answered.", ["route", "status"], registry=registry
        )
        self.seconds = Histogram(
            "textverdict_request_seconds", "Time to answer.", ["route"], registry=registry
        )
        self.predictions = Counter("textverdict_predictions", "Inputs labelled.", registry=registry)
        Gauge("textverdict_waiting_inputs", "Inputs queued or in hand.", registry=registry).set_function(
            waiting
        )


class Measuring:
    """This ASGI middleware counts and times every request."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = perf_counter(), 500

        async def record_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, record_status)
        finally:
            if scope["type"] == "http":
                route = getattr(scope.get("route"), "path", "other")
                self._metrics.requests.labels(route, status).inc()
                self._metrics.seconds.labels(route).observe(perf_counter() - started)
