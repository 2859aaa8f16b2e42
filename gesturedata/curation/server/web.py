"""Serving FiftyOne's App, with every picture in a form that browsers show."""

import asyncio
import os
import re
from contextlib import suppress
from pathlib import Path

import fiftyone as fo
from bson import ObjectId
from fiftyone.core.odm import get_db_conn
from fiftyone.core.state import StateDescription, build_color_scheme
from fiftyone.server.app import app as fiftyone_app
from fiftyone.server.events import set_port
from fiftyone.server.events.state import set_state
from fiftyone.server.routes.sample import get_if_last_modified_at
from hypercorn.asyncio import serve as serve_asgi
from hypercorn.config import Config
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import Message, Receive, Scope, Send

from gesturedata.curation.ledger import DATASET, Ledger
from gesturedata.curation.listing import relist
from gesturedata.curation.pictures import for_browsers
from gesturedata.curation.processes import LOOPBACK
from gesturedata.curation.server.privacy import GUARDS
from gesturedata.errors import BadInput


def _relist() -> None:
    """This holds up other requests on purpose: none may page through a view meanwhile."""
    if ledger := Ledger.find(get_db_conn()):
        relist(ledger.samples)


async def _relist_if_view_opens(request: Request) -> Receive:
    """On loading the page or choosing a view. Returns a `receive` that still has the body."""
    if request.method == "GET" and "text/html" in request.headers.get("accept", ""):
        _relist()
    if (request.method, request.scope["path"]) != ("POST", "/graphql"):
        return request.receive
    body = await request.body()
    if b"mutation setViewMutation" in body:
        _relist()
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    return receive


async def _fiftyone(scope: Scope, receive: Receive, send: Send) -> None:
    """FiftyOne's own server, noting which version of a sample each save was made on."""
    if scope["type"] == "http":
        receive = await _relist_if_view_opens(Request(scope, receive))
    saved = re.fullmatch(r"/dataset/[^/]+/sample/([0-9a-f]{24})", scope["path"])
    if saved and scope["method"] == "PATCH" and (ledger := Ledger.find(get_db_conn())):
        with suppress(HTTPException):  # FiftyOne answers a bad header itself.
            if as_of := get_if_last_modified_at(Request(scope)):
                ledger.note_editor(ObjectId(saved[1]), as_of)
    await fiftyone_app(scope, receive, send)


def serve(folder: Path, port: int) -> None:
    def picture(request: Request) -> Response:
        try:
            path, media_type = for_browsers(request.query_params.get("filepath", ""), folder)
            return FileResponse(path, media_type=media_type, stat_result=os.stat(path))
        except (BadInput, OSError, ValueError):
            return PlainTextResponse("No picture can be read there", 404)

    app = Starlette(routes=[Route("/media", picture), Mount("", _fiftyone)], middleware=GUARDS)
    set_port(port)
    _relist()
    dataset = fo.load_dataset(DATASET)
    set_state(StateDescription(dataset=dataset, color_scheme=build_color_scheme(None, dataset)))
    config = Config()
    config.bind = [f"{LOOPBACK}:{port}"]
    asyncio.run(serve_asgi(app, config, shutdown_trigger=asyncio.Future))  # type: ignore[arg-type]
