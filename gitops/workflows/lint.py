"""Builds paths, checks each cluster's manifests, and gives every finding its file and line."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from gitops.errors import BadInputError
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.kinds import Kind
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import key_of, kind_of
from gitops.kube.quoting import counted, nth
from gitops.lint import Finding, Report, cross_check
from gitops.lint.checking import merge
from gitops.lint.schemas import Schemas
from gitops.sources import crds
from gitops.sources.manifests import build_clusters
from gitops.sources.manifests.files import LoadedManifest


def lint(
    paths: Sequence[Path],
    crd_paths: Sequence[Path] = (),
    kubeconfig: Path | None = None,
    context: str | None = None,
    load_restrictor: LoadRestrictor = LoadRestrictor.ROOT_ONLY,
    tell: Callable[[str], None] = lambda _: None,
) -> Report:
    """The findings in the manifests at these paths.

    A cluster is asked for CRDs only if one is named. CRDs among the manifests count too.
    """
    clusters = build_clusters(paths, load_restrictor)
    objects = [manifest.obj for cluster in clusters for manifest in cluster]
    if not objects:
        raise BadInputError(f"no manifests in {', '.join(map(str, paths))}")
    custom = list(dict.fromkeys(kind for kind in map(kind_of, objects) if not kind.is_built_in))
    definitions = [obj for obj in objects if key_of(obj).is_a(kinds.CUSTOM_RESOURCE_DEFINITION)]
    schemas = Schemas([*_read_crds(custom, crd_paths, kubeconfig, context), *definitions])
    findings: set[Finding] = set()
    for index, cluster in enumerate(clusters):
        tell(f"Checking {counted(len(cluster), 'object')}{nth(index, len(clusters))}")
        findings.update(_findings(cluster, schemas))
    return Report(
        sorted(findings, key=lambda f: (f.file, f.line, f.rule, f.object, f.message)),
        len(objects),
        len(clusters),
        sorted({kind.name for kind in custom if not schemas.knows(kind)}),
    )


def _read_crds(
    wanted: list[Kind], paths: Sequence[Path], kubeconfig: Path | None, context: str | None
) -> list[Obj]:
    found = []
    if kubeconfig or context:
        from gitops.sources.cluster.api import ApiClient

        found = crds.from_cluster(ApiClient.connect(kubeconfig, context), wanted)
    return found + [crd for path in paths for crd in crds.from_files(path, wanted)]


def _findings(cluster: list[LoadedManifest], schemas: Schemas) -> Iterable[Finding]:
    by_key = {key_of(manifest.obj): manifest for manifest in cluster}
    across = cross_check(manifest.obj for manifest in cluster)
    by_schema = [finding for manifest in cluster for finding in schemas.validate(manifest.obj)]
    for finding in merge(across, by_schema):
        source = by_key[finding.object]
        yield replace(finding, file=source.file, line=source.line_of(finding.path))
