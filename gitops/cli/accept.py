"""`gpu-gitops accept`"""

from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import finish, progress, result
from gitops.kube.load_restrictor import LoadRestrictor


@click.command(short_help="Write a cluster's drift into the working tree.")
@click.argument("cluster")
@options.cluster
@click.option(
    "--only", multiple=True, metavar="KIND/NAME", help="Accept just this object. May be repeated."
)
@click.option("--dry-run", is_flag=True, help="Show the change, and write nothing.")
@options.load_restrictor
def command(
    cluster: str,
    kubeconfig: Path | None,
    context: str | None,
    dump: Path | None,
    only: tuple[str, ...],
    dry_run: bool,
    load_restrictor: LoadRestrictor,
) -> None:
    """Make Git say what the cluster has, for each field that has drifted.

    CLUSTER is the name of an overlay, or any folder of manifests. A field goes into the spec, the
    file that holds it, or a patch, and never into what other clusters share. The cluster is only
    read, and nothing is committed. Exits with 1, and writes nothing, if a field would stay drifted.

    \b
    Examples:
      gpu-gitops accept prod --dry-run
      gpu-gitops accept prod --only DeviceConfig/mi300x
      gpu-gitops accept clusters/east --dump must-gather.tar.gz
    """
    from gitops.report.accept import text
    from gitops.sources.cluster import ClusterSource
    from gitops.workflows.accept import accept_drift

    source = ClusterSource(kubeconfig, context, dump)
    with progress("Building the manifests") as update:
        found = accept_drift(
            Path.cwd(), cluster, source, only, load_restrictor, write=not dry_run, tell=update
        )
    result(text(found, is_written=not dry_run))
    finish(fine=not found.has_failed)
