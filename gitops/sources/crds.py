"""The CRDs of given kinds, from files or from a cluster."""

import re
from collections.abc import Collection
from http import HTTPStatus
from pathlib import Path
from typing import TYPE_CHECKING

from gitops.errors import BadInputError, Problem
from gitops.kube import kinds, limits
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.text_files import read_text
from gitops.kube.yaml.scalars import as_kubectl
from gitops.sources import documents
from gitops.sources.manifests.files import read_manifests

if TYPE_CHECKING:
    from gitops.sources.cluster.api import ApiClient

_CRD = kinds.CUSTOM_RESOURCE_DEFINITION


def from_files(path: Path, wanted: Collection[Kind]) -> list[Obj]:
    """Reads a file or a folder. Only files that name a wanted kind are parsed: CRDs are large."""
    files = [path]
    if path.is_dir():
        files = sorted(f for f in path.rglob("*") if f.suffix.lower() in documents.SUFFIXES)
        files = [file for file in files if file.is_file()]
    names = "|".join(re.escape(kind.name) for kind in wanted)
    names_one = re.compile(rf"""kind["']?:\s*["']?(?:{names})\b""")
    found: list[Obj] = []
    holds_any = False
    for file in files:
        content = read_text(file, limits.MANIFEST_BYTES)
        holds_any |= _CRD.name in content
        if _CRD.name in content and wanted and names_one.search(content):
            read = read_manifests(
                content, str(file), as_kubectl, with_lines=False, skip_strays=True
            )
            found += [manifest.obj for manifest in read if manifest.obj["kind"] == _CRD.name]
    if not holds_any:
        hint = "save them with oc get crds -o yaml"
        raise BadInputError(Problem(f"holds no {_CRD.name}", str(path), hint=hint))
    return found


def from_cluster(client: "ApiClient", wanted: Collection[Kind]) -> list[Obj]:
    """Returns the cluster's CRDs of the wanted kinds, without those that it does not define."""
    from gitops.sources.cluster.api import ApiError, collection_path, discover

    found = []
    for kind in wanted:
        try:
            if served := discover(client, kind):
                found.append(client.get(f"{collection_path(_CRD)}/{served.resource}"))
        except ApiError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                cause = f"the CRD of {kind.name} could not be read: {error.message}"
                raise client.unreachable(cause) from error
    return found
