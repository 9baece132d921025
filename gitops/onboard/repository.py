"""Adds a new cluster's files to the user's folder: all of them or none, and never over another."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from gitops.catalog import marks, releases
from gitops.catalog.editions import NEWEST_EDITION
from gitops.catalog.marks import GENERATED, OVERLAYS
from gitops.errors import BadInputError, Problem
from gitops.kube.fields import Obj
from gitops.onboard.spec_text import SCHEMA_FILE
from gitops.spec.loading.schema import schema_text
from gitops.spec.models.cluster import version_of
from gitops.spec.models.operators import MinorVersion
from gitops.spec.models.values import Name
from gitops.workflows import writing


def _option(flag: str, type_: Any, value: str) -> str:
    try:
        return str(TypeAdapter(type_).validate_python(value))
    except ValidationError as error:
        raise BadInputError(f"{flag}: {error.errors()[0]['msg']}") from error


def spec_head(name: str, openshift: str) -> Obj:
    """The fields that every new spec opens with."""
    version = _option("--openshift", MinorVersion, openshift)
    if version_of(version) < releases.OLDEST_OPENSHIFT:
        oldest = releases.dotted(releases.OLDEST_OPENSHIFT)
        raise BadInputError(f"OpenShift {version} is older than {oldest}, the oldest supported")
    return {
        "apiVersion": marks.API_VERSION,
        "kind": "Cluster",
        "name": _option("--name", Name, name),
        "defaults": NEWEST_EDITION,
        "openshift": {"version": version},
    }


def require_room(root: Path, name: str) -> None:
    with writing.locked(root):
        _refuse_taken(root, name)


def _refuse_taken(root: Path, name: str) -> None:
    taken = [
        Problem("exists already", f"{top}/{name}", hint="choose another --name, or move it away")
        for top in (OVERLAYS, GENERATED)
        if os.path.lexists(root / top / name)
    ]
    if taken:
        raise BadInputError(*taken)


def cluster_files(
    name: str, overlay: Mapping[str, str], generated: Mapping[str, str]
) -> dict[str, str]:
    """The files of a cluster's two folders, by path from the top of the repository."""
    return {
        f"{top}/{name}/{path}": text
        for top, files in ((OVERLAYS, overlay), (GENERATED, generated))
        for path, text in files.items()
    }


def add_cluster(
    root: Path, name: str, files: Mapping[str, str], shared: Mapping[str, str]
) -> list[str]:
    """Writes the files, and gives their paths. The schema and `shared` are kept if they exist."""
    wanted = {SCHEMA_FILE: schema_text("cluster"), **shared}
    with writing.locked(root):
        _refuse_taken(root, name)
        new = {**files, **{p: text for p, text in wanted.items() if not os.path.lexists(root / p)}}
        writing.write_whole(root, {p: writing.new_file(root / p, text) for p, text in new.items()})
    return list(new)
