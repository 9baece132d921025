"""Serves /healthz, /readyz and /metrics."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from gitops.errors import BadInputError

Probe = Callable[[], bool]


@contextmanager
def serve(
    address: tuple[str, int], registry: CollectorRegistry, healthy: Probe, ready: Probe
) -> Iterator[None]:
    """Serves the probes and the metrics for the length of the block.

    An empty host means every address, of both IP families where the machine has both.
    """
    probes = {"/healthz": healthy, "/readyz": ready}

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(HTTPStatus.OK, generate_latest(registry), CONTENT_TYPE_LATEST)
            elif path not in probes:
                self._answer(HTTPStatus.NOT_FOUND, b"not found\n")
            elif probes[path]():
                self._answer(HTTPStatus.OK, b"ok\n")
            else:
                self._answer(HTTPStatus.SERVICE_UNAVAILABLE, b"not ok\n")

        def _answer(self, status: int, body: bytes, content_type: str = "text/plain") -> None:
            # A prober that has given up is no error of ours.
            with suppress(OSError):
                self.send_response(status)
                self.send_header("Content-Type", content_type)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Logs nothing, since probes and scrapes would drown the log."""

    with ThreadingHTTPServer(address, Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = _listen(*address)
        threading.Thread(target=server.serve_forever, name="endpoints", daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


def _listen(host: str, port: int) -> socket.socket:
    both = not host and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=both)
    except OSError as error:
        raise BadInputError(f"cannot listen on {host}:{port}: {error.strerror}") from error
