"""Both servers check the token, read a body and answer in these ways."""

import json
import secrets
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.security import HTTPBearer
from starlette.requests import ClientDisconnect

from textverdict.data.writers.cells import encodable
from textverdict.server.schemas import MOST_BYTES

NO_TOKEN = "The bearer token is missing or wrong."


def token_guard(token: str) -> Callable[..., Awaitable[None]]:
    async def check(given: Annotated[Any, Depends(HTTPBearer(auto_error=False))]) -> None:
        if not given or not secrets.compare_digest(given.credentials.encode("latin-1"), token.encode()):
            raise HTTPException(401, NO_TOKEN, {"WWW-Authenticate": "Bearer"})

    return check


async def read_json(request: Request, advice: str) -> str:
    """Read the body. FastAPI would accept any size, and read it before checking the token.

    The result has no byte-order mark or lone surrogates, both of which pydantic refuses. Half an emoji
    becomes one replacement character, so offsets into a text stay the same.
    """
    body = bytearray()
    try:
        async for part in request.stream():
            body += part
            if len(body) > MOST_BYTES:
                raise HTTPException(413, f"The body is over {MOST_BYTES:,} bytes. Send it in parts.")
        return encodable(json.dumps(json.loads(body), ensure_ascii=False))
    except ClientDisconnect:
        raise HTTPException(400, "The body ended early.") from None
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"body: Invalid JSON: {error}. {advice}") from None


def json_response(content: object, status: int = 200, headers: Any = None) -> Response:
    # ASCII escapes carry any string.
    return Response(json.dumps(content, separators=(",", ":")), status, headers, "application/json")


async def error_response(request: Request, error: Any) -> Response:
    return json_response({"detail": error.detail}, error.status_code, error.headers)
