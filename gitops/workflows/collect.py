"""Writes down what the judge reads, without the values that could be secret."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gitops.drift import withhold
from gitops.errors import BadInputError, Problem
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, kind_of
from gitops.kube.snapshot import Outcome
from gitops.sources.cluster import ClusterSource
from gitops.sources.dumps import recorded
from gitops.sources.tree import real
from gitops.stack.desired import Desired
from gitops.stack.needs import needs


@dataclass(frozen=True)
class Collected:
    document: Obj
    #: The lists that could not be read, in words.
    gaps: list[str]


def _shareable(live: Obj, desired: Desired) -> Obj:
    """A live object without the private values that Git does not hold.

    An object that Git lacks may repeat Git's content, as a rendered MachineConfig does.
    """
    kind, key = kind_of(live), key_of(live)
    manifest = desired.by_key.get(key) or desired.get(kind, key.name, key.namespace)
    return withhold(live, manifest or {"items": desired.of(kind)})


def collect(desired: Desired, cluster: ClusterSource) -> Collected:
    wanted = needs(desired)
    snapshot = cluster.read(wanted)
    objects = (_shareable(live, desired) for live in snapshot.objects)
    gaps = (
        f"{entry.kind}{entry.namespace and ' in ' + entry.namespace} is unread: {entry.cause}"
        for entry in snapshot.coverage
        if entry.outcome is Outcome.UNREAD
    )
    document = recorded.write(snapshot, objects, wanted, desired.name)
    return Collected(document, list(dict.fromkeys(gaps)))


def save(content: str, path: Path) -> None:
    """Writes a file whole or not at all. A device or a pipe is written to, and never replaced."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(content.encode())
            return
        target = real(path)
        with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as folder:
            draft = Path(folder, target.name)
            draft.write_bytes(content.encode())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise BadInputError(Problem(f"cannot be written: {error.strerror}", str(path))) from error
