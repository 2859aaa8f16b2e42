"""Keeping the App and its pictures on this machine."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gesturedata.curation.processes import LOOPBACK

# The App would otherwise fetch fonts from the network. With no inline scripts, no name can run one.
_ONLY_FROM_HERE = "default-src 'self' 'unsafe-eval' blob: data:; style-src 'self' 'unsafe-inline'"


def _own_pages_only(app: ASGIApp) -> ASGIApp:
    """Other sites cannot call the App, and the App calls no other site."""

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = _ONLY_FROM_HERE
            await send(message)

        refused = scope["type"] == "http" and _is_from_another_site(Headers(scope=scope))
        answer = PlainTextResponse("Only the App's own pages may call it", 403) if refused else app
        await answer(scope, receive, send_with_policy)

    return guarded


def _is_from_another_site(headers: Headers) -> bool:
    """Following a link to the App is no call."""
    if origin := headers.get("origin"):
        return origin.partition("://")[2] != headers.get("host")
    is_link = headers.get("sec-fetch-dest") == "document"
    return headers.get("sec-fetch-site") == "cross-site" and not is_link


GUARDS = [
    Middleware(TrustedHostMiddleware, allowed_hosts=[LOOPBACK, "localhost"]),
    Middleware(_own_pages_only),
]
