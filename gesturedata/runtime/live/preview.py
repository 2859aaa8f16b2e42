"""The preview page's server. Only whoever has its address, on this machine, can read it."""

import os
import secrets
import socketserver
import threading
from collections import deque
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Self

import cv2
import msgspec

from gesturedata.errors import GestureDataError
from gesturedata.media.images import Pixels, encode_jpeg, scaled_down
from gesturedata.pages import render
from gesturedata.runtime.live.events import Event, Hand

LOOPBACK = "127.0.0.1"

_MAX_SIDE, _QUALITY = 960, 75
_EVENTS_SHOWN = 12
_WAIT_SECONDS = 1
_POLICY = (
    "default-src 'none'; script-src 'nonce-{nonce}'; style-src 'nonce-{nonce}'; img-src data:;"
    " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_GUARDS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}


class Preview(socketserver.ThreadingTCPServer):
    """`show` only keeps references. A picture is encoded when a page asks, on that thread."""

    daemon_threads = True
    allow_reuse_address = os.name == "posix"  # On Windows it would share the port.

    def __init__(self, port: int, source: str, mirror: bool) -> None:
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except (OSError, OverflowError) as error:
            cause = getattr(error, "strerror", error)
            raise GestureDataError(f"the preview cannot have port {port} ({cause})") from None
        self.token, self.source, self._mirror = secrets.token_urlsafe(24), source, mirror
        self.address = f"http://{LOOPBACK}:{self.server_address[1]}/{self.token}/"
        self._changed = threading.Condition()
        self._version, self._time = 0, 0.0
        self._picture: Pixels | None = None
        self._hands: Sequence[Hand] = ()
        self._latest: dict[int, Event] = {}
        self._log: deque[Event] = deque(maxlen=_EVENTS_SHOWN)

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.1], name="preview", daemon=True).start()
        return self

    def __exit__(self, *error: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, request: object, client_address: object) -> None:
        """A page that closes in the middle of an answer is no news."""

    def show(self, time: float, picture: Pixels, hands: Sequence[Hand]) -> None:
        with self._changed:
            self._time, self._picture, self._hands = time, picture, hands
            self._version += 1
            self._changed.notify_all()

    def hear(self, event: Event) -> None:
        with self._changed:
            self._latest[event.hand] = event
            if event.event == "end":
                del self._latest[event.hand]
            if event.event in ("start", "end"):
                self._log.appendleft(event)

    def state_after(self, version: str) -> bytes:
        """As JSON, once there is a newer frame, or after a second without one."""
        with self._changed:
            is_new = self._changed.wait_for(lambda: str(self._version) != version, _WAIT_SECONDS)
            picture = self._picture if is_new else None
            state = {
                "version": self._version,
                "time": self._time,
                "hands": self._hands,
                "held": [*self._latest.values()],
                "log": [*self._log],
            }
        if picture is not None:
            picture = scaled_down(picture, _MAX_SIDE)
            state["jpeg"] = encode_jpeg(cv2.flip(picture, 1) if self._mirror else picture, _QUALITY)
        return msgspec.json.encode(state)


class _Handler(BaseHTTPRequestHandler):
    server: Preview
    timeout = 10

    def do_GET(self) -> None:
        token, _, wanted = self.path.removeprefix("/").partition("/")
        nonce = secrets.token_urlsafe(16)
        status, kind = HTTPStatus.OK, "text/plain; charset=utf-8"
        is_invited = secrets.compare_digest(token.encode(), self.server.token.encode())
        if not (is_invited and self._is_from_here(may_be_link=not wanted)):
            status, body = HTTPStatus.FORBIDDEN, b"Open the address that `live --preview` printed."
        elif wanted.startswith("state/"):
            kind, body = "application/json", self.server.state_after(wanted.partition("/")[2])
        elif not wanted:
            page = render("live.html", source=self.server.source, token=token, nonce=nonce)
            kind, body = "text/html; charset=utf-8", page.encode(errors="replace")
        else:
            status, body = HTTPStatus.NOT_FOUND, b"There is no such page."
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", _POLICY.format(nonce=nonce))
        for name, value in _GUARDS.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _is_from_here(self, may_be_link: bool) -> bool:
        """The host may have any port, as at the near end of an SSH tunnel."""
        host, header = self.headers.get("Host", ""), self.headers.get
        is_link = may_be_link and header("Sec-Fetch-Dest") == "document"
        return (
            host.rsplit(":", 1)[0] in (LOOPBACK, "localhost")
            and header("Origin") in (None, f"http://{host}")
            and (is_link or header("Sec-Fetch-Site") in (None, "none", "same-origin"))
        )

    def log_message(self, format: str, *args: object) -> None:
        """Nothing is logged: each request holds the token."""
