"""`gpu-gitops check`"""

from datetime import timedelta
from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import finish, note, progress, result
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import file_name


@click.command(short_help="Judge each node's readiness, and the drift from Git.")
@options.paths
@options.cluster
@options.gpu_only
@options.load_restrictor
@click.option(
    "--wait", type=options.DURATION, help="Judge again while anything is Progressing, this long."
)
@options.output("text", "json", "markdown", "junit")
def command(
    paths: tuple[Path, ...],
    kubeconfig: Path | None,
    context: str | None,
    dump: Path | None,
    gpu_only: bool,
    load_restrictor: LoadRestrictor,
    wait: timedelta | None,
    output: str,
) -> None:
    """Judge whether each node works as the manifests say, and where the cluster has drifted.

    PATH is a kustomization, or a plain folder or file of manifests. The cluster is only read.
    Exits with 0 if it is Ready with no drift, and else with 1.

    \b
    Examples:
      gpu-gitops check overlays/prod
      gpu-gitops check overlays/prod --wait 45m -o junit > gpu.xml
      gpu-gitops check apps/nfd apps/gpu --gpu-only --context prod
      gpu-gitops check overlays/prod --dump must-gather.tar.gz
    """
    from gitops.report.verdict import formatted
    from gitops.sources.cluster import ClusterSource
    from gitops.workflows import check

    cluster = ClusterSource(kubeconfig, context, dump)
    with progress("Building the manifests") as update:
        desired = check.load_desired(paths, gpu_only=gpu_only, load_restrictor=load_restrictor)
        update(cluster.reading)
        verdict = check.check(desired, cluster, wait or timedelta(), note)
    result(formatted(verdict.model_copy(update={"paths": list(map(file_name, paths))}), output))
    finish(fine=verdict.is_fine)
