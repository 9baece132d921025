"""The way to an API server: TLS and proxies, chosen as kubectl chooses them."""

import os
import socket
import ssl
import tempfile
from contextlib import suppress
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import urllib3

from gitops.kube.fields import flag, text
from gitops.sources.cluster.credentials import basic
from gitops.sources.cluster.kubeconfig import KubeContext
from gitops.sources.hosts import is_loopback

# Each watch holds one. They are opened only as they are used.
_CONNECTIONS = 128
# A watch may be silent for minutes, and only probes tell that from a dead peer.
_PROBES = {"TCP_KEEPIDLE": 30, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 9, "TCP_NODELAY": 1}
_SOCKET_OPTIONS = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, k), v)
        for k, v in _PROBES.items()
        if hasattr(socket, k)
    ),
]


def _variable(name: str) -> str:
    return os.environ.get(name.upper()) or os.environ.get(name, "")


def _is_exempt(server: SplitResult, entry: str) -> bool:
    """Whether one entry of NO_PROXY covers the server, by Go's rules."""
    host, port = server.hostname or "", server.port or (443 if server.scheme == "https" else 80)
    has_domain = True
    with suppress(ValueError):
        address, has_domain = ip_address(host), False
        return address in ip_network(entry, strict=False)
    with suppress(ValueError):
        named = urlsplit(f"//{entry}")
        name = (named.hostname or "").removeprefix("*")
        is_below = has_domain and host.endswith(name if name.startswith(".") else f".{name}")
        if name and "/" not in entry and named.port in (None, port):
            return host == name or is_below
    return entry == "*"


def proxy_for(context: KubeContext) -> str:
    """Returns the address of the proxy to use, or nothing.

    `proxy-url` holds whatever NO_PROXY says. The variables never apply to loopback.
    """
    if chosen := text(context.cluster, "proxy-url"):
        return chosen
    server = urlsplit(context.server)
    proxy = _variable(f"{server.scheme}_proxy")
    exempt = any(_is_exempt(server, entry.strip()) for entry in _variable("no_proxy").split(","))
    if not proxy or exempt or is_loopback(server.hostname or ""):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _tls_settings(context: KubeContext, certificate: bytes) -> dict[str, Any]:
    cluster = context.cluster
    authority = context.content(cluster, "certificate-authority")
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # As in Go, any certificate of the bundle ends a chain, and not only a root.
    tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    settings = {"ssl_context": tls, "server_hostname": text(cluster, "tls-server-name") or None}
    if flag(cluster, "insecure-skip-tls-verify"):
        if authority:
            raise context.refusal("has both a certificate authority and insecure-skip-tls-verify")
        tls.check_hostname, tls.verify_mode = False, ssl.CERT_NONE
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)
    elif file := text(cluster, "certificate-authority"):
        # Read at each connection, so that a rotated one is taken up.
        settings["ca_certs"] = file
    elif authority:
        tls.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
    else:
        tls.load_default_certs()
    if certificate:
        with tempfile.NamedTemporaryFile(buffering=0) as pair:
            pair.write(certificate)
            tls.load_cert_chain(pair.name, password="")
    return settings | {"cert_reqs": tls.verify_mode}


def open_pool(context: KubeContext, certificate: bytes) -> urllib3.PoolManager:
    settings = _tls_settings(context, certificate)
    settings |= {"maxsize": _CONNECTIONS, "socket_options": _SOCKET_OPTIONS}
    if not (url := proxy_for(context)):
        return urllib3.PoolManager(**settings)
    proxy = urlsplit(url)
    place = proxy.netloc.rpartition("@")[2]
    user, password = unquote(proxy.username or ""), unquote(proxy.password or "")
    if proxy.scheme in ("socks5", "socks5h"):
        from urllib3.contrib.socks import SOCKSProxyManager

        # Go has the proxy resolve the name under both spellings.
        return SOCKSProxyManager(f"socks5h://{place}", user or None, password or None, **settings)
    if proxy.scheme not in ("http", "https"):
        raise context.refusal("its proxy is none of http://, https:// and socks5://")
    if proxy.scheme == "https" and context.server.startswith("https:"):
        # Go trusts the cluster's authority for the proxy too.
        trust = _tls_settings(context, b"")
        if "ca_certs" in trust:
            trust["ssl_context"].load_verify_locations(trust["ca_certs"])
        settings["proxy_ssl_context"] = trust["ssl_context"]
    headers = {"Proxy-Authorization": basic(user, password)} if user else {}
    return urllib3.ProxyManager(f"{proxy.scheme}://{place}", proxy_headers=headers, **settings)
