"""An HTTP server that answers this computer only, and only its own pages."""

import io
import os
import re
import shutil
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError
from pydantic_core import to_json

from crackline.errors import CracklineError, UsageError, explain

TYPES = {".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".jpg": "image/jpeg"}
_MAX_JSON_BYTES = 1_000_000
_CHUNK_BYTES = 1 << 20
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'self'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
Reply = tuple[HTTPStatus, str, bytes | Path]
"""The status, the content's type, and the content or a file that holds it."""


class RefusedError(CracklineError):
    def __init__(self, status: HTTPStatus, cause: str) -> None:
        super().__init__(cause)
        self.status = status


@dataclass(frozen=True)
class Call:
    """A request that has passed the guards."""

    method: str
    path: str
    headers: Message
    body: io.BufferedIOBase

    @property
    def size_bytes(self) -> int:
        if not re.fullmatch(r"[0-9]{1,15}", length := self.headers.get("Content-Length", "")):
            raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "state the body's length")
        return int(length)

    def json(self) -> bytes:
        if self.headers.get_content_type() != "application/json":
            raise RefusedError(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "send JSON")
        return b"".join(self.chunks(_MAX_JSON_BYTES, "an edit"))

    def chunks(self, most_bytes: int, noun: str) -> Iterator[bytes]:
        if (left := self.size_bytes) > most_bytes:
            raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"{noun} may take at most {most_bytes:,} bytes")
        while left:
            if not (chunk := self.body.read(min(left, _CHUNK_BYTES))):
                raise RefusedError(HTTPStatus.BAD_REQUEST, f"{noun} did not arrive whole")
            left -= len(chunk)
            yield chunk


class Site(ABC):
    """A page and what it asks for. Its addresses are relative, so it can be served alone or as part of the app."""

    post_path: str
    stale_errors: tuple[type[Exception], ...] = ()
    """Those that mean that the page is out of date."""

    @abstractmethod
    def get(self, path: str) -> Reply: ...

    @abstractmethod
    def post(self, body: bytes) -> object:
        """Of JSON, to `post_path`."""

    def answer(self, call: Call) -> Reply:
        try:
            if call.method == "GET":
                return self.get(call.path)
            return as_json(self.post(call.json())) if call.path == self.post_path else NOT_FOUND
        except self.stale_errors as error:
            return fault(HTTPStatus.CONFLICT, str(error))


@contextmanager
def serving(answer: Callable[[Call], Reply], port: int) -> Iterator[str]:
    """Yields the address at which it answers until the block ends."""
    try:
        server = _Server(("127.0.0.1", port), _Handler)
    except OSError as error:
        raise UsageError(f"cannot listen on port {port}: {error.strerror}. Choose another --port") from error
    server.answer = answer
    with server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


class _Server(ThreadingHTTPServer):
    request_queue_size = 64
    allow_reuse_address = os.name == "posix"  # on Windows it would let two servers share a port
    answer: Callable[[Call], Reply]


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 30

    def do_GET(self) -> None:
        with ExitStack() as opened:
            status, kind, body = self._reply()
            content = opened.enter_context(body.open("rb")) if isinstance(body, Path) else io.BytesIO(body)
            self._send(status, _HEADERS | {"Content-Type": kind}, content)

    do_POST = do_GET

    def log_message(self, format: str, *arguments: Any) -> None:
        """The terminal is the inspector's, not a log."""

    def _reply(self) -> Reply:
        if not self._is_own_page():
            return fault(HTTPStatus.FORBIDDEN, "not this page")
        try:
            return self.server.answer(Call(self.command, self.path, self.headers, self.rfile))
        except RefusedError as error:
            return fault(error.status, str(error))
        except ValidationError as error:
            return fault(HTTPStatus.BAD_REQUEST, explain(error))
        except OSError as error:
            return fault(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        except CracklineError as error:
            return fault(HTTPStatus.BAD_REQUEST, str(error))
        except Exception as error:  # a dropped connection would tell the page that the server has stopped
            return fault(HTTPStatus.INTERNAL_SERVER_ERROR, f"unexpected error: {error!r}")

    def _send(self, status: HTTPStatus, headers: Mapping[str, str], content: BinaryIO) -> None:
        with suppress(ConnectionError):  # a browser drops the tiles that it has panned away from
            self.send_response(status)
            for name, value in {**headers, "Content-Length": str(content.seek(0, os.SEEK_END))}.items():
                self.send_header(name, value)
            self.end_headers()
            content.seek(0)
            shutil.copyfileobj(content, self.wfile)

    def _is_own_page(self) -> bool:
        """Host stops a site whose name was pointed at this computer, and Origin one that posts to it."""
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        own_hosts = [f"{name}:{self.server.server_port}" for name in ("127.0.0.1", "localhost")]
        return host in own_hosts and (origin == f"http://{host}" or (origin is None and self.command == "GET"))


def as_json(value: object) -> Reply:
    return HTTPStatus.OK, "application/json", to_json(value)


def fault(status: HTTPStatus, cause: str) -> Reply:
    return status, "application/json", to_json({"error": cause.encode(errors="replace").decode()})


NOT_FOUND = fault(HTTPStatus.NOT_FOUND, "no such page")
