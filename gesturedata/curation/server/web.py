"""Serving FiftyOne's App to this machine alone, with every picture in a form that browsers show."""

import asyncio
import os
from pathlib import Path

import fiftyone as fo
from fiftyone.core.state import StateDescription, build_color_scheme
from fiftyone.server.app import app as fiftyone_app
from fiftyone.server.events import set_port
from fiftyone.server.events.state import set_state
from hypercorn.asyncio import serve as serve_asgi
from hypercorn.config import Config
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gesturedata.curation.mirror import DATASET
from gesturedata.curation.pictures import for_browsers
from gesturedata.curation.processes import LOOPBACK
from gesturedata.errors import BadInput

# The App would otherwise fetch fonts and scripts from the network.
_ONLY_FROM_HERE = "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:"


class _OwnPagesOnly:
    """Other sites cannot call the App, and the App calls no other site."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _ONLY_FROM_HERE
            await send(message)

        if scope["type"] == "http" and _is_from_another_site(Headers(scope=scope)):
            await PlainTextResponse("Only the App's own pages may call it", 403)(
                scope, receive, send
            )
        else:
            await self._app(scope, receive, send_with_policy)


def _is_from_another_site(headers: Headers) -> bool:
    if origin := headers.get("origin"):
        return origin.partition("://")[2] != headers.get("host")
    return headers.get("sec-fetch-site") == "cross-site" and (
        headers.get("sec-fetch-dest") != "document"
    )


def serve(folder: Path, port: int) -> None:
    def picture(request: Request) -> Response:
        try:
            path, media_type = for_browsers(request.query_params.get("filepath", ""), folder)
        except (BadInput, OSError, ValueError):
            return PlainTextResponse("No picture can be read there", 404)
        return FileResponse(path, media_type=media_type, stat_result=os.stat(path))

    app = Starlette(
        routes=[Route("/media", picture), Mount("", fiftyone_app)],
        middleware=[
            Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"]),
            Middleware(_OwnPagesOnly),
        ],
    )
    set_port(port)
    dataset = fo.load_dataset(DATASET)
    set_state(StateDescription(dataset=dataset, color_scheme=build_color_scheme(None, dataset)))
    config = Config()
    config.bind = [f"{LOOPBACK}:{port}"]
    asyncio.run(serve_asgi(app, config, shutdown_trigger=asyncio.Future))  # type: ignore[arg-type]
