"""An HTTP server that answers this computer only, and only its own page."""

import os
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from pydantic import ValidationError
from pydantic_core import to_json

from crackline.errors import CracklineError, UsageError, explain

TYPES = {".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".jpg": "image/jpeg"}
_MAX_BODY_BYTES = 1_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Reply = tuple[HTTPStatus, str, bytes]


class LocalServer(ThreadingHTTPServer, ABC):
    """Use it in a `with` block: it serves at `url` until the block ends."""

    request_queue_size = 64
    allow_reuse_address = os.name == "posix"  # on Windows it would let two reviews share a port
    post_path: str
    stale_errors: tuple[type[Exception], ...] = ()
    """Those that mean that the page is out of date."""

    def __init__(self, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise UsageError(f"cannot listen on port {port}: {error.strerror}. Choose another --port") from error
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self._serving = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)

    @abstractmethod
    def get(self, path: str) -> Reply: ...

    @abstractmethod
    def post(self, body: bytes) -> object:
        """Of JSON, to `post_path`."""

    def __enter__(self) -> Self:
        self._serving.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self._serving.join()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: LocalServer
    timeout = 30

    def do_GET(self) -> None:
        self._answer(lambda: self.server.get(self.path))

    def do_POST(self) -> None:
        self._answer(self._post)

    def log_message(self, format: str, *arguments: Any) -> None:
        """The terminal is the inspector's, not a log."""

    def _answer(self, respond: Callable[[], Reply]) -> None:
        try:
            status, kind, body = respond() if self._is_own_page() else _fault(HTTPStatus.FORBIDDEN, "not this page")
        except self.server.stale_errors as error:
            status, kind, body = _fault(HTTPStatus.CONFLICT, str(error))
        except ValidationError as error:
            status, kind, body = _fault(HTTPStatus.BAD_REQUEST, explain(error))
        except OSError as error:
            status, kind, body = _fault(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        except CracklineError as error:
            status, kind, body = _fault(HTTPStatus.BAD_REQUEST, str(error))
        except Exception as error:  # a dropped connection would tell the page that the server has stopped
            status, kind, body = _fault(HTTPStatus.INTERNAL_SERVER_ERROR, f"unexpected error: {error!r}")
        with suppress(ConnectionError):  # a browser drops the tiles that it has panned away from
            self.send_response(status)
            for name, value in (_HEADERS | {"Content-Type": kind, "Content-Length": str(len(body))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def _is_own_page(self) -> bool:
        """Host stops a site whose name was pointed at this computer, and Origin one that posts to it."""
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        own_hosts = [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]
        return host in own_hosts and (origin == f"http://{host}" or (origin is None and self.command == "GET"))

    def _post(self) -> Reply:
        length = self.headers.get("Content-Length", "")
        if self.path != self.server.post_path:
            return NOT_FOUND
        if self.headers.get_content_type() != "application/json":
            return _fault(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send JSON")
        if not re.fullmatch(r"[0-9]{1,9}", length) or int(length) > _MAX_BODY_BYTES:
            return _fault(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"an edit may take at most {_MAX_BODY_BYTES:,} bytes")
        return as_json(self.server.post(self.rfile.read(int(length))))


def as_json(value: object) -> Reply:
    return HTTPStatus.OK, "application/json", to_json(value)


def _fault(status: HTTPStatus, cause: str) -> Reply:
    return status, "application/json", to_json({"error": cause.encode(errors="replace").decode()})


NOT_FOUND = _fault(HTTPStatus.NOT_FOUND, "no such page")
