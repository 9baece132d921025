"""A loopback TCP proxy in front of a lab server, which can stall, cut or throttle."""

import re
import socket
import ssl
import threading
from contextlib import suppress
from urllib.parse import urlsplit

TOO_MANY_REQUESTS = (
    b"HTTP/1.1 429 Too Many Requests\r\nRetry-After: 1\r\n"
    b"Content-Length: 0\r\nConnection: close\r\n\r\n"
)


class Proxy:
    """To throttle an HTTPS server it needs that server's `certificate` and key."""

    def __init__(self, url, *certificate):
        self._tls = None
        if certificate:
            self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._tls.load_cert_chain(*certificate)
        self._trap = None
        #: A connection is cut once it has carried more than this in one direction.
        self.most_bytes = None
        target = urlsplit(url)
        self._target = (target.hostname, target.port)
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=256)
        self.url = f"{target.scheme}://127.0.0.1:{self._listener.getsockname()[1]}"
        self._sockets, self._stalled = set(), set()
        self._mode = "pass"
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _close(self._listener)
        self.cut()

    def stall(self):
        """Connections stay open and carry nothing, as behind a firewall that drops packets."""
        self._mode = "stall"
        self._stalled |= self._sockets

    def refuse(self):
        self._mode = "refuse"
        self.cut()

    def throttle(self):
        self._mode = "throttle"
        self.cut()

    def trap(self, pattern, action):
        """Calls `action` once, when those bytes are about to pass."""
        self._trap = pattern, action

    def restore(self):
        """New connections work. Those that stalled stay dead."""
        self._mode = "pass"

    def cut(self):
        for each in list(self._sockets):
            _close(each)

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                self._connect(client)

    def _answer_429(self, client):
        with suppress(OSError):
            client = self._tls.wrap_socket(client, server_side=True) if self._tls else client
            client.recv(65536)
            client.sendall(TOO_MANY_REQUESTS)
        client.close()

    def _connect(self, client):
        if self._mode == "throttle":
            threading.Thread(target=self._answer_429, args=(client,), daemon=True).start()
            return
        try:
            if self._mode == "refuse":
                raise ConnectionRefusedError
            server = socket.create_connection(self._target)
        except OSError:
            client.close()
            return
        self._sockets |= {client, server}
        if self._mode == "stall":
            self._stalled |= {client, server}
        for each in (client, server):
            each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for pair in ((client, server), (server, client)):
            threading.Thread(target=self._pump, args=pair, daemon=True).start()

    def _pump(self, source, sink):
        carried = 0
        with suppress(OSError):
            while data := source.recv(65536):
                carried += len(data)
                if (most := self.most_bytes) and carried > most:
                    break
                if (trap := self._trap) and re.search(trap[0], data):
                    self._trap = None
                    trap[1]()
                if source not in self._stalled:
                    sink.sendall(data)
        if source not in self._stalled:
            _close(sink)
        _close(source)
        self._sockets.discard(source)


def _close(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
    connection.close()
