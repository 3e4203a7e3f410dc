"""This module defines the server's routes."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import ValidationError
from starlette.exceptions import HTTPException as StarletteHTTPException

from textverdict.data.dataset import Item
from textverdict.data.readers import parse_item
from textverdict.errors import InputError
from textverdict.report.pages import render
from textverdict.runtime.model import Model, manifest_of
from textverdict.server import schemas
from textverdict.server.batching import Batcher, Overloaded
from textverdict.server.exchange import NO_TOKEN, error_response, json_response, read_json, token_guard
from textverdict.server.metrics import Measuring, Metrics
from textverdict.version import __version__

_RETRY_SECONDS = 1
_ADVICE = 'Send {"inputs": ["a text", {"text": "...", "aspects": ["a term"]}]}.'
_ERRORS = {
    400: "The body is not JSON.",
    401: NO_TOKEN,
    413: "The body is too large.",
    422: "An input is not valid.",
    503: "The queue is full. Try again after Retry-After seconds.",
}


def create_app(model: Model, *, token: str | None = None, most_waiting: int = 2000) -> FastAPI:
    batcher, manifest = Batcher(model, most_waiting), manifest_of(model)
    metrics = Metrics(lambda: batcher.waiting)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        batcher.close()

    # FastAPI's own pages would load their scripts from elsewhere.
    app = FastAPI(title="textverdict", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan)
    app.add_middleware(Measuring, metrics=metrics)
    app.add_exception_handler(StarletteHTTPException, error_response)
    guarded = [Depends(token_guard(token))] if token else []

    @app.post(
        "/predict",
        response_model=schemas.Answer,
        dependencies=guarded,
        responses=_error_docs(*_ERRORS),
        openapi_extra={
            "requestBody": {
                "required": True,
                "content": {"application/json": {"schema": _inlined(schemas.Question.model_json_schema())}},
            }
        },
    )
    async def predict(request: Request) -> Response:
        """Return one prediction for each input, in order."""
        question = await _read_body(request)
        try:
            predictions = await batcher.predict(_items(question, model), explain=question.explain)
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except Overloaded:
            raise HTTPException(503, _ERRORS[503], {"Retry-After": str(_RETRY_SECONDS)}) from None
        metrics.predictions.inc(len(predictions))
        return json_response({"predictions": [prediction.as_json(model.task) for prediction in predictions]})

    @app.head("/health", include_in_schema=False)
    @app.get("/health")
    async def health() -> schemas.Health:
        """Report that the server is up. This needs no token, and does not wait for the model."""
        return schemas.Health(status="ok")

    @app.get("/model", response_model=schemas.About, dependencies=guarded, responses=_error_docs(401))
    async def about() -> Response:
        """Describe the model that is being served."""
        return json_response(
            {
                "name": manifest.name,
                "spec": model.spec,
                "task": model.task,
                "labels": model.labels,
                "encoder": manifest.encoder,
                "learnt_from": manifest.origin.name,
                "calibrated": manifest.calibrated,
                "textverdict_version": manifest.textverdict_version,
            }
        )

    @app.get(
        "/metrics",
        response_class=PlainTextResponse,
        dependencies=guarded,
        responses={401: {"content": {"application/json": {}}}},
    )
    async def prometheus() -> Response:
        """Return the server's metrics in Prometheus's text format."""
        return Response(generate_latest(metrics.registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> HTMLResponse:
        return HTMLResponse(render("try.html", nonce=secrets.token_urlsafe(), needs_token=bool(token)))

    return app


async def _read_body(request: Request) -> schemas.Question:
    try:
        question = schemas.Question.model_validate_json(await read_json(request, _ADVICE))
    except ValidationError as error:
        # A union gives an error for each of its types, and the deepest is about the type that was meant.
        problem = max(error.errors(), key=lambda problem: len(problem["loc"]))
        where = ".".join(
            str(part)[:40] for part in problem["loc"] if part not in ("Input", "Offsets", "constrained-str")
        )
        raise HTTPException(
            400 if problem["type"] == "json_invalid" else 422,
            f"{where or 'body'}: {problem['msg']}. {_ADVICE}",
        ) from None
    if question.explain and len(question.inputs) > schemas.MOST_EXPLAINED:
        raise HTTPException(422, f"explain takes up to {schemas.MOST_EXPLAINED} inputs. Send them in parts.")
    return question


def _items(question: schemas.Question, model: Model) -> list[Item]:
    items = []
    for number, value in enumerate(question.inputs):
        text = (value.text if isinstance(value, schemas.Input) else value) or ""
        try:
            named = isinstance(value, schemas.Input) and text.strip() and model.task == "aspect"
            items.append(
                parse_item(value.model_dump()) if named and isinstance(value, schemas.Input) else Item(text)
            )
        except InputError as error:
            raise InputError(f"inputs.{number}: {error}") from None
        if len(items[-1].aspects or ()) > schemas.MOST_ASPECTS:
            raise InputError(
                f"inputs.{number}: its terms occur over {schemas.MOST_ASPECTS} times. Send it in parts."
            )
    return items


def _error_docs(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": schemas.Refusal, "description": _ERRORS[status]} for status in statuses}


def _inlined(part: Any, definitions: dict[str, Any] | None = None) -> Any:
    """Replace each reference in a JSON schema with its definition."""
    if isinstance(part, list):
        return [_inlined(member, definitions) for member in part]
    if not isinstance(part, dict):
        return part
    definitions = part.get("$defs", definitions)
    if "$ref" in part and definitions:
        return _inlined(definitions[part["$ref"].rpartition("/")[2]], definitions)
    return {key: _inlined(member, definitions) for key, member in part.items() if key != "$defs"}
