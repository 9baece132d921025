"""Finds the cluster and its user where kubectl would. No error quotes a value of theirs."""

import os
from base64 import b64decode
from dataclasses import dataclass, field
from pathlib import Path

from gitops.errors import BadInputError, Problem, did_you_mean
from gitops.kube import limits
from gitops.kube.fields import MalformedError, Obj, items, text
from gitops.kube.text_files import read_bytes, read_text
from gitops.kube.yaml.reader import read_value
from gitops.kube.yaml.scalars import as_kubectl

_FILE_KEYS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")


@dataclass(frozen=True)
class KubeContext:
    #: The kubeconfig's name in errors.
    file: str
    cluster: Obj = field(repr=False)
    user: Obj = field(repr=False)

    @property
    def server(self) -> str:
        return text(self.cluster, "server")

    def refusal(self, message: str, hint: str = "") -> BadInputError:
        return BadInputError(Problem(message, self.file, hint=hint))

    def content(self, settings: Obj, key: str) -> bytes:
        """Returns the bytes of the file that `key` names, or those in `key-data`."""
        file, data = text(settings, key), text(settings, f"{key}-data")
        if file and data:
            raise self.refusal(f"has both {key} and {key}-data", "keep one of the two")
        if file:
            return read_bytes(Path(file), limits.MANIFEST_BYTES, file)
        return b64decode(data)


def _read(path: Path) -> Obj:
    config = read_value(read_text(path, limits.MANIFEST_BYTES), str(path), as_kubectl) or {}
    if not isinstance(config, dict):
        raise MalformedError("it is not a mapping")
    return config


def _default_paths() -> list[Path]:
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return [path for name in names if name and (path := Path(name).expanduser()).exists()]


def _entry(configs: dict[Path, Obj], section: str, name: str) -> Obj:
    """Returns the cluster, user or context of that name.

    The first definition wins, and its files lie relative to the kubeconfig that holds it.
    """
    names = []
    for path, config in configs.items():
        for entry in items(config, f"{section}s"):
            names.append(str(entry.get("name")))
            if names[-1] == name:
                return _anchored(dict(entry.get(section) or {}), path)
    hint = did_you_mean(name, names) or f"see kubectl config get-{section}s"
    raise BadInputError(Problem(f"has no {section} {name!r}", str(next(iter(configs))), hint=hint))


def _anchored(settings: Obj, kubeconfig: Path) -> Obj:
    for key in _FILE_KEYS:
        if text(settings, key) and not settings.get(f"{key}-data"):
            settings[key] = str(kubeconfig.absolute().parent / settings[key])
            if key == "tokenFile" and settings.get("token") and not Path(settings[key]).is_file():
                del settings[key]
            elif not os.access(settings[key], os.R_OK):
                message = f"its {key} {settings[key]} cannot be read"
                raise BadInputError(Problem(message, str(kubeconfig)))
    if os.sep in (command := text(settings, "exec", "command")):
        settings["exec"]["command"] = str(kubeconfig.absolute().parent / command)
    return settings


def _one_context(configs: dict[Path, Obj], context: str | None) -> tuple[Obj, Obj]:
    """Returns a context's cluster and user. The first file's current context is the default."""
    currents = (str(config.get("current-context") or "") for config in configs.values())
    if not (name := context or next(filter(None, currents), "")):
        file = str(next(iter(configs)))
        raise BadInputError(Problem("has no current context", file, hint="pass --context"))
    chosen = _entry(configs, "context", name)
    cluster = _entry(configs, "cluster", str(chosen.get("cluster")))
    user = _entry(configs, "user", str(chosen["user"])) if chosen.get("user") else {}
    if not (server := text(cluster, "server")):
        raise MalformedError(f"the cluster of context {name} has no server")
    cluster["server"] = (server if "://" in server else f"https://{server}").rstrip("/")
    return cluster, user


def _of_this_pod() -> KubeContext:
    from kubernetes import client, config
    from kubernetes.config import incluster_config

    configuration = client.Configuration()
    try:
        config.load_incluster_config(configuration)
    except (config.ConfigException, OSError):
        hint = "mount the service account's token"
        raise BadInputError(Problem("the credentials cannot be loaded", hint=hint)) from None
    cluster = {"server": configuration.host, "certificate-authority": configuration.ssl_ca_cert}
    return KubeContext("", cluster, {"tokenFile": incluster_config.SERVICE_TOKEN_FILENAME})


def load_context(kubeconfig: Path | None, context: str | None) -> KubeContext:
    """Loads the given file, else $KUBECONFIG, else ~/.kube/config, else the pod's account."""
    paths = [kubeconfig] if kubeconfig else _default_paths()
    file = os.pathsep.join(map(str, paths))
    try:
        if configs := {path: config for path in paths if (config := _read(path))}:
            return KubeContext(file, *_one_context(configs, context))
        if kubeconfig:
            raise MalformedError("it is empty")
    except (MalformedError, TypeError, ValueError) as error:
        cause = f": {error}" if isinstance(error, MalformedError) else ""
        raise BadInputError(Problem(f"not a kubeconfig{cause}", file)) from None
    if context or "KUBERNETES_SERVICE_HOST" not in os.environ:
        hint = "log in with oc, or pass --kubeconfig or --dump"
        raise BadInputError(Problem("no kubeconfig was found", hint=hint))
    return _of_this_pod()
