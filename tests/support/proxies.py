"""A TLS server and a proxy on loopback, which record what a client tells them."""

import hashlib
import select
import socket
import ssl
import threading
from contextlib import contextmanager, suppress
from http.client import parse_headers
from socketserver import StreamRequestHandler, ThreadingTCPServer

_TOLD = ("authorization", "impersonate-")


class _Api(StreamRequestHandler):
    def handle(self):
        if not (line := self.rfile.readline()):
            return
        headers = [(k.lower(), v) for k, v in parse_headers(self.rfile).items()]
        told = sorted(header for header in headers if header[0].startswith(_TOLD))
        if certificate := self.request.getpeercert(binary_form=True):
            told.append(("certificate", hashlib.sha256(certificate).hexdigest()))
        self.server.seen.append((line.split()[1].decode().partition("?")[0], *told))
        self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")


class _Proxy(StreamRequestHandler):
    """Speaks CONNECT and SOCKS5, and leads to the one server whatever it is asked for."""

    def handle(self):
        self._socks() if self.rfile.peek(1)[:1] == b"\5" else self._connect()
        with socket.create_connection(self.server.target) as target:
            ends = {self.request: target, target: self.request}
            while data := (end := select.select(ends, [], [])[0][0]).recv(65536):
                ends[end].sendall(data)

    def _connect(self):
        place = self.rfile.readline().split()[1].decode()
        password = parse_headers(self.rfile).get("Proxy-Authorization")
        self.server.seen.append(("connect", place, password))
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _socks(self):
        read, write, login = self.rfile.read, self.wfile.write, None
        read(1)
        if 2 in self._counted():
            write(b"\5\2")
            read(1)
            login = self._counted(), self._counted()
            write(b"\1\0")
        else:
            write(b"\5\0")
        host = self._counted() if read(4)[3] == 3 else read(4)
        self.server.seen.append(("socks", host, read(2), login))
        write(b"\5\0\0\1" + bytes(6))


class _Server(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, handler, seen, tls, target):
        super().__init__(("127.0.0.1", 0), handler)
        self.seen, self.tls, self.target = seen, tls, target
        self.port = self.server_address[1]

    def finish_request(self, request, client_address):
        # A client that distrusts us hangs up.
        with suppress(OSError), self.tls.wrap_socket(request, True) if self.tls else request as end:
            super().finish_request(end, client_address)


@contextmanager
def _serving(handler, seen, tls=None, target=None):
    with _Server(handler, seen, tls, target) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@contextmanager
def recording(certificate, key):
    """Gives what they saw, and the ports of the server, the proxy and the proxy behind TLS."""
    seen, tls = [], ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    asking = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    asking.load_cert_chain(certificate, key)
    asking.load_verify_locations(certificate)
    asking.verify_mode = ssl.CERT_OPTIONAL
    with (
        _serving(_Api, seen, asking) as api,
        _serving(_Proxy, seen, None, api.server_address) as proxy,
        _serving(_Proxy, seen, tls, api.server_address) as tls_proxy,
    ):
        yield seen, {"API": api.port, "TLSPROXY": tls_proxy.port, "PROXY": proxy.port}
