"""Starts a repository, or one more cluster in it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from gitops.catalog import releases
from gitops.catalog.marks import OVERLAYS, SPEC_FILE
from gitops.errors import BadInputError, GitopsError, Problem, UnreachableError
from gitops.kube import kinds
from gitops.kube.snapshot import Snapshot, UnreadError
from gitops.onboard import repository
from gitops.onboard.init.first_spec import TODO, first_spec
from gitops.render.delivery.ci import ci_file
from gitops.render.files import KUSTOMIZATION, first_overlay
from gitops.sources.cluster import ClusterSource
from gitops.sources.git.process import run_git
from gitops.sources.git.store import LOCAL_SECONDS
from gitops.spec.loading.loader import parse_spec
from gitops.stack.cluster_version import running_version
from gitops.stack.needs import GPU_CONFIGURATIONS, INIT_NEEDS
from gitops.workflows.render.compiling import compile_spec

_FORGE_WORDS = {"gitlab": "gitlab", "gitea": "gitea", "forgejo": "gitea", "codeberg": "gitea"}
_FORGE_FILES = {".gitlab-ci.yml": "gitlab", ".gitea": "gitea", ".forgejo": "gitea"}


@dataclass(frozen=True)
class Initialised:
    name: str
    written: list[str]
    #: The CI file's path, or empty for none. It is among `written` unless it was there already.
    ci_path: str
    open_points: int
    #: Whether the cluster has a GPU stack already, which a sync would change.
    is_running: bool
    warnings: list[Problem]


def _forge_of(root: Path) -> str:
    origin = ""
    with suppress(GitopsError, OSError):
        asked = ("config", "--get", "remote.origin.url")
        origin = run_git(*asked, folder=root, timeout=LOCAL_SECONDS).text.lower()
    by_origin = (forge for word, forge in _FORGE_WORDS.items() if word in origin)
    by_file = (forge for file, forge in _FORGE_FILES.items() if (root / file).exists())
    return "github" if "github.com" in origin else next(by_origin, next(by_file, "github"))


def _read(source: ClusterSource, tell: Callable[[str], None]) -> Snapshot:
    tell(source.reading)
    snapshot = source.read(INIT_NEEDS)
    try:
        if not snapshot.all(kinds.NODE):
            raise BadInputError("the cluster shows no nodes")
    except UnreadError as error:
        raise (BadInputError if source.dump else UnreachableError)(str(error)) from error
    return snapshot


def init_cluster(
    root: Path,
    name: str,
    openshift: str | None,
    forge: str | None,
    source: ClusterSource,
    tell: Callable[[str], None] = lambda _: None,
) -> Initialised:
    """Adds a cluster with a first spec to the repository.

    No cluster is read unless `source` names one. `forge` may be "none".
    """
    newest = releases.dotted(releases.NEWEST_OPENSHIFT)
    repository.spec_head(name, openshift or newest)
    repository.require_room(root, name)
    snapshot = _read(source, tell) if source.given else None
    tell("Writing a first spec")
    version = openshift or running_version(snapshot)
    head = repository.spec_head(name, version or newest)
    spec = first_spec(head, snapshot, knows_version=bool(version))
    compiled = compile_spec(parse_spec(spec, f"{OVERLAYS}/{name}/{SPEC_FILE}"))

    overlay = {SPEC_FILE: spec, KUSTOMIZATION: first_overlay(name)}
    ci = {} if forge == "none" else dict([ci_file(forge or _forge_of(root))])
    files = repository.cluster_files(name, overlay, compiled.files)
    written = repository.add_cluster(root, name, files, ci)
    is_running = snapshot is not None and any(map(snapshot.known, GPU_CONFIGURATIONS))
    warnings = list(compiled.warnings)
    if snapshot is not None and not snapshot.serves(kinds.CLUSTER_VERSION):
        message = "this cluster is no OpenShift, so what was written cannot be synced to it"
        warnings.append(Problem(message, hint="check, lint and reconcile take a chart's output"))
    return Initialised(name, written, "".join(ci), spec.count(TODO), is_running, warnings)
