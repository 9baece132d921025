"""The functions that `gitops` exports: enough to render and to judge from a test of your own."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from gitops.contracts.verdict import Verdict
from gitops.kube.fields import Obj
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.snapshot import Coverage, Snapshot
from gitops.sources.cluster import ClusterSource
from gitops.sources.manifests import build_objects
from gitops.spec.loading.loader import parse_spec
from gitops.stack.desired import Desired
from gitops.stack.needs import needs
from gitops.workflows.check import check, load_desired
from gitops.workflows.judging import judge_with_lint
from gitops.workflows.render import compiling


def render_cluster(name: str, root: str | Path = ".") -> dict[str, str]:
    """The files of `generated/<name>/` by path, as `render` would write them. Writes nothing."""
    return compiling.compile_cluster(Path(root), name).files


def render_spec(spec: str) -> list[Obj]:
    """The objects that the text of a spec compiles into."""
    return compiling.compile_spec(parse_spec(spec)).rendering.objects


def build_manifests(*paths: str | Path, load_restrictor: str = "root-only") -> list[Obj]:
    """The objects that kustomizations, folders or files give."""
    return build_objects([Path(path) for path in paths], None, LoadRestrictor(load_restrictor))


def check_cluster(
    *paths: str | Path,
    dump: str | Path | None = None,
    kubeconfig: str | Path | None = None,
    context: str | None = None,
    gpu_only: bool = False,
    load_restrictor: str = "root-only",
) -> Verdict:
    """What `gpu-gitops check` finds, on a dump or on a live cluster."""
    desired = load_desired(
        [Path(path) for path in paths],
        gpu_only=gpu_only,
        load_restrictor=LoadRestrictor(load_restrictor),
    )
    source = ClusterSource(
        Path(kubeconfig) if kubeconfig else None, context, Path(dump) if dump else None
    )
    return check(desired, source, timedelta(), tell=lambda _: None)


def judge_objects(
    manifests: Iterable[Obj], live: Iterable[Obj], now: datetime | None = None
) -> Verdict:
    """Judges with no I/O. `live` is the whole cluster: what it lacks is absent, not unknown."""
    desired, now = Desired(manifests), now or datetime.now(UTC)
    return judge_with_lint(
        desired, Snapshot(live, map(Coverage.of, needs(desired)), now), now
    ).verdict
