"""These are the labelling page's routes. They serve that page alone, and are not a public interface."""

import ipaddress
import logging
import secrets
import socket
from collections.abc import Awaitable, Callable
from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from starlette.exceptions import HTTPException as StarletteHTTPException

from textverdict.data.loading import SHEET
from textverdict.errors import InputError
from textverdict.labelling.background import learning
from textverdict.labelling.folder import open_session
from textverdict.labelling.messages import Setup
from textverdict.labelling.session import Session
from textverdict.options.labelling import LabelOptions
from textverdict.report.labelling import page_state
from textverdict.report.pages import render
from textverdict.runtime.hardware import Hardware
from textverdict.server.exchange import error_response, json_response, read_json, token_guard
from textverdict.server.running import TOKEN_VARIABLE, listening, run_app

# No form or plain request from another site can carry a header of our own.
TAB_HEADER = "X-Textverdict-Tab"
_LONGEST_TAB, _LONGEST_NAME = 64, 200
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
NewName = Annotated[str, Field(max_length=_LONGEST_NAME)]

log = logging.getLogger(__name__)


class _Answer(BaseModel):
    do: Literal["answer"]
    text: str
    labels: list[str] | None
    new: list[NewName] = []


class _NameGroup(BaseModel):
    do: Literal["name_group"]
    shown: list[str]
    chosen: list[str]
    name: NewName | None


class _AddLabel(BaseModel):
    do: Literal["add_label"]
    name: NewName


class _Rename(BaseModel):
    do: Literal["rename"]
    old: str
    new: NewName


class _Plain(BaseModel):
    do: Literal["undo", "leave_groups"]


# `do` names a method of the session, and the other fields are its arguments.
_ACTION: TypeAdapter[BaseModel] = TypeAdapter(
    Annotated[_Answer | _NameGroup | _AddLabel | _Rename | _Plain, Field(discriminator="do")]
)


def serve_page(options: LabelOptions) -> None:
    # Unless told otherwise, the model leaves a core to the browser.
    threads = Hardware.choose(options.threads).threads
    threads = options.threads or max(threads - 1, 1)
    with (
        listening(options.host, options.port, "read and label these texts") as (listener, token),
        open_session(options) as session,
    ):
        setup = Setup(
            session.texts.texts, session.texts.reserved, session.multilabel, options.encoder, threads
        )
        with learning(session, setup):
            log.info(
                f"Every answer is saved in {options.folder}. Ctrl-C stops, and the same command resumes."
            )
            app = create_page(session, token=token, host=options.host)
            run_app(app, listener, f"Label {len(session.texts.texts):,} texts")
    log.info(
        f"{session.counts()[1]:,} texts are labelled in {options.folder / SHEET}. "
        f"To train on them, give {options.folder} to textverdict compare."
    )


def create_page(session: Session, *, token: str | None = None, host: str = "localhost") -> FastAPI:
    # A token already keeps out a site that has pointed its own name at this machine.
    checks = [Depends(_same_site), Depends(token_guard(token))] if token else [Depends(_same_site)]
    app = FastAPI(openapi_url=None, dependencies=[] if token else [Depends(_known_host(host))])
    app.add_exception_handler(StarletteHTTPException, error_response)

    def state_for(request: Request) -> Response:
        with session.lock:
            return json_response(page_state(session, request.headers[TAB_HEADER]), headers=_HEADERS)

    @app.get("/")
    async def page() -> HTMLResponse:
        """The page holds nothing of the user's, so it needs no token."""
        return HTMLResponse(render("label.html", nonce=secrets.token_urlsafe()), headers=_HEADERS)

    @app.get("/state", dependencies=checks)
    async def state(request: Request) -> Response:
        return state_for(request)

    @app.post("/actions", dependencies=checks)
    async def act(request: Request) -> Response:
        """Put the action on disk, and answer with what to show next."""
        try:
            arguments = dict(_ACTION.validate_json(await read_json(request, "Reload the page.")))
            with session.lock:
                getattr(session, arguments.pop("do"))(request.headers[TAB_HEADER], **arguments)
        except ValidationError as error:
            raise HTTPException(422, f"{error.errors()[0]['msg']}.") from None
        except InputError as error:
            raise HTTPException(422, str(error)) from None
        except OSError as error:
            raise HTTPException(507, f"{session.record.path} cannot be written: {error.strerror}.") from None
        return state_for(request)

    return app


async def _same_site(request: Request) -> None:
    """Refuse what another site sends. A browser asks leave before it sends our header, and gets none."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    # Behind a proxy the Host header may not be the page's, so a browser's own word comes first.
    is_own = site == "same-origin" if site else not origin or origin.partition("://")[2] == request.url.netloc
    if not is_own or not 0 < len(request.headers.get(TAB_HEADER, "")) <= _LONGEST_TAB:
        raise HTTPException(403, "Only the labelling page itself may ask this.")


def _known_host(host: str) -> Callable[[Request], Awaitable[None]]:
    """Refuse other names for this machine. A site that points its name here would pass as the page's own."""
    known = {"localhost", host.lower(), socket.gethostname().lower()}

    async def check(request: Request) -> None:
        try:
            if (name := urlsplit(f"//{request.headers.get('Host', '')}").hostname) not in known:
                ipaddress.ip_address(name or "")
        except ValueError:
            raise HTTPException(
                403, f"Open the page by its IP address or --host, or set {TOKEN_VARIABLE} to allow any name."
            ) from None

    return check
