"""Servers on loopback: Git over HTTP or HTTPS behind a token, and a proxy that tunnels to it."""

import base64
import os
import select
import socket
import ssl
import subprocess
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: dict
    body: bytes


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        parts = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(
            self.command, parts.path, dict(parse_qsl(parts.query)), self.headers, body
        )
        self.server.owner.requests.append(request)
        status, headers, content = self.server.owner.answer(request)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(content)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_PATCH = do_GET


class _Server:
    handler = _Handler
    tls = None

    def __enter__(self):
        self.requests = []
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), self.handler)
        self._server.owner = self
        if self.tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*self.tls)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if self.tls else 'http'}://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class GitHost(_Server):
    """Serves the bare repositories under `root`. `tls` is a certificate's file and its key's."""

    def __init__(self, root=None, tls=None):
        self.root, self.tls = root, tls
        self.token = "token-of-the-test-0123456789"
        self.redirect_to = None

    def passwords(self):
        return {_password(request) for request in self.requests} - {None}

    def answer(self, request):
        query = "&".join(f"{key}={value}" for key, value in request.query.items())
        if self.redirect_to:
            return 302, {"Location": f"{self.redirect_to}{request.path}?{query}"}, b""
        if ".git/" not in request.path:
            return 404, {}, b"no such page"
        if _password(request) != self.token:
            return 401, {"WWW-Authenticate": 'Basic realm="git"'}, b""
        variables = {
            "GIT_PROJECT_ROOT": str(self.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "REQUEST_METHOD": request.method,
            "PATH_INFO": request.path,
            "QUERY_STRING": query,
            "REMOTE_USER": "test",
        }
        output = subprocess.check_output(
            ["git", "http-backend"], input=request.body, env=os.environ | variables
        )
        head, _, content = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, content


class CuttingHost(GitHost):
    """Ends each pack half way, as a proxy does that has lost its connection."""

    cuts = True

    def answer(self, request):
        status, headers, content = super().answer(request)
        is_cut = self.cuts and b"packfile" in content
        return status, headers, content[: len(content) // 2] if is_cut else content


def _password(request):
    scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
    return base64.b64decode(encoded).decode().partition(":")[2] if scheme == "Basic" else None


class _Tunnel(_Handler):
    def do_CONNECT(self):
        self.server.owner.requests.append(self.path)
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as far:
            self.send_response(200)
            self.end_headers()
            other = {self.connection: far, far: self.connection}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


class Proxy(_Server):
    """Tunnels to the asked port on loopback, whatever the host. `requests` lists the targets."""

    handler = _Tunnel
