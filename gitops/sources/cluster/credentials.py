"""Who we are to the API server, worked out from a kubeconfig's user as kubectl does."""

import os
import subprocess
import sys
from base64 import b64encode
from dataclasses import dataclass, field
from datetime import datetime
from math import inf
from time import time
from urllib.parse import quote, unquote, urlsplit

import orjson

from gitops.errors import UnreachableError
from gitops.kube.fields import MalformedError, Obj, flag, items, mapping, strings, text
from gitops.kube.quoting import one_line
from gitops.sources.cluster.kubeconfig import KubeContext
from gitops.sources.hosts import is_loopback

#: Long enough for a person to log in with a browser.
PLUGIN_SECONDS = 300.0
_TOKEN_FILE_SECONDS = 60
_PLUGIN_APIS = ("client.authentication.k8s.io/v1", "client.authentication.k8s.io/v1beta1")
_PLUGIN_EXTENSION = "client.authentication.k8s.io/exec"


@dataclass(frozen=True)
class Credentials:
    authorization: str = field(default="", repr=False)
    #: A client certificate and its key, in PEM.
    certificate: bytes = field(default=b"", repr=False)
    #: In seconds since the epoch.
    expiry: float = inf


def basic(user: str, password: str) -> str:
    return "Basic " + b64encode(f"{user}:{password}".encode()).decode()


def impersonation(context: KubeContext) -> list[tuple[str, str]]:
    """Returns the Impersonate headers for the user's `as` and related keys."""
    user = context.user
    found = [("Uid", text(user, "as-uid")), *(("Group", g) for g in strings(user, "as-groups"))]
    for key in mapping(user, "as-user-extra"):
        name = "Extra-" + quote(key, safe="!#$&'*+^`|")
        found += [(name, value) for value in strings(user, "as-user-extra", key)]
    if not text(user, "as") and any(value for _, value in found):
        raise context.refusal("as-uid, as-groups and as-user-extra need `as`")
    # A header holds bytes, which the transport takes as Latin-1.
    return [
        (f"Impersonate-{name}", value.encode().decode("latin-1"))
        for name, value in [("User", text(user, "as")), *found]
        if value
    ]


def load_credentials(context: KubeContext) -> Credentials:
    user, address = context.user, urlsplit(context.server)
    # kubectl sends none in the clear. On loopback there is nobody to overhear them.
    if address.scheme == "http" and not is_loopback(address.hostname or ""):
        return Credentials()
    certificate, key = (context.content(user, f"client-{part}") for part in ("certificate", "key"))
    if certificate and not key:
        raise context.refusal("its client certificate has no key")
    certificate = certificate and b"\n".join((certificate, key))
    if text(user, "token") and (text(user, "username") or text(user, "password")):
        raise context.refusal("its user has both a token and a password")
    if user.get("exec") and user.get("auth-provider"):
        raise context.refusal("its user has both exec and auth-provider")

    if token := context.content(user, "tokenFile").decode(errors="replace").strip():
        return Credentials(f"Bearer {token}", certificate, time() + _TOKEN_FILE_SECONDS)
    if token := text(user, "token"):
        return Credentials(f"Bearer {token}", certificate)
    if name := text(user, "username"):
        return Credentials(basic(name, text(user, "password")), certificate)
    if user.get("auth-provider"):
        return Credentials(_from_provider(context), certificate)
    if user.get("exec") and not certificate:
        return _from_plugin(context)
    if address.username:
        in_address = basic(unquote(address.username), unquote(address.password or ""))
        return Credentials(in_address, certificate)
    return Credentials("", certificate)


def _from_provider(context: KubeContext) -> str:
    """Returns the auth provider's credential. The library's errors may quote secrets."""
    from kubernetes import client, config

    settings = {
        "current-context": "a",
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "clusters": [{"name": "a", "cluster": {"server": context.server}}],
        "users": [{"name": "a", "user": {"auth-provider": context.user["auth-provider"]}}],
    }
    configuration = client.Configuration()
    try:
        config.load_kube_config_from_dict(settings, None, configuration, persist_config=False)
        return str(configuration.api_key["BearerToken"])
    except Exception:
        raise context.refusal("its auth-provider gives no token") from None


def _plugin_request(context: KubeContext, is_interactive: bool) -> Obj:
    cluster = context.cluster
    spec: Obj = {"interactive": is_interactive}
    if flag(context.user, "exec", "provideClusterInfo"):
        extensions = {e.get("name"): e.get("extension") for e in items(cluster, "extensions")}
        authority = b64encode(context.content(cluster, "certificate-authority")).decode()
        passed = ("server", "tls-server-name", "insecure-skip-tls-verify", "proxy-url")
        described = {key: cluster.get(key) for key in passed}
        described["certificate-authority-data"] = authority
        spec["cluster"] = {key: value for key, value in described.items() if value}
        spec["cluster"]["config"] = extensions.get(_PLUGIN_EXTENSION)
    version = text(context.user, "exec", "apiVersion")
    return {"kind": "ExecCredential", "apiVersion": version, "spec": spec}


def _run_plugin(context: KubeContext, plugin: Obj, shown: str) -> bytes:
    """Returns an exec plugin's output. It keeps our standard error, to ask for a login there."""
    mode, has_terminal = text(plugin, "interactiveMode"), bool(sys.stdin and sys.stdin.isatty())
    if mode == "Always" and not has_terminal:
        raise context.refusal(f"{shown} needs a terminal")
    is_interactive = has_terminal and mode != "Never"
    environment = os.environ | {text(e, "name"): text(e, "value") for e in items(plugin, "env")}
    request = _plugin_request(context, is_interactive)
    try:
        ended = subprocess.run(
            [text(plugin, "command"), *strings(plugin, "args")],
            stdin=None if is_interactive else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            env=environment | {"KUBERNETES_EXEC_INFO": orjson.dumps(request).decode()},
            timeout=PLUGIN_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise UnreachableError(f"{shown} did not end within {PLUGIN_SECONDS:g} s") from None
    except OSError as error:
        hint = one_line(text(plugin, "installHint"), 300)
        raise context.refusal(f"{shown} cannot run: {error.strerror}", hint) from None
    if ended.returncode:
        raise UnreachableError(f"{shown} failed with exit code {ended.returncode}")
    return ended.stdout


def _from_plugin(context: KubeContext) -> Credentials:
    plugin = mapping(context.user, "exec")
    shown = f"the credential plugin {one_line(text(plugin, 'command'), 200)}"
    if (version := text(plugin, "apiVersion")) not in _PLUGIN_APIS:
        raise context.refusal(f"{shown} needs the apiVersion {' or '.join(_PLUGIN_APIS)}")
    printed = _run_plugin(context, plugin, shown)
    try:
        answer = orjson.loads(printed)
        token, certificate, key, until = (
            text(answer, "status", name)
            for name in ("token", "clientCertificateData", "clientKeyData", "expirationTimestamp")
        )
        expiry = datetime.fromisoformat(until).timestamp() if until else inf
        is_whole = (token or certificate) and bool(certificate) == bool(key)
        if is_whole and text(answer, "apiVersion") == version:
            pair = certificate and f"{certificate}\n{key}"
            return Credentials(token and f"Bearer {token}", pair.encode(), expiry)
    except (MalformedError, ValueError):
        pass
    raise UnreachableError(f"{shown} printed no token or certificate as {version} has them")
