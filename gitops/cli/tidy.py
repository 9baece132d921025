"""`tidy`: imported specs to short ones."""

from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import note, progress, result
from gitops.kube.load_restrictor import LoadRestrictor


@click.command(short_help="Make imported specs short, and disrupt nothing.")
@click.argument("clusters", nargs=-1, metavar="[CLUSTER]...")
@click.option(
    "--crds",
    multiple=True,
    type=options.PATH,
    metavar="DIR",
    help="The clusters' own CRDs, for their defaults and fields. May be repeated.",
)
@options.cluster
@options.load_restrictor
def command(
    clusters: tuple[str, ...],
    crds: tuple[Path, ...],
    kubeconfig: Path | None,
    context: str | None,
    dump: Path | None,
    load_restrictor: LoadRestrictor,
) -> None:
    """Make imported specs short, and render them.

    It drops restated defaults, shows host files as text, and moves what clusters share into
    shared/ and components/. With a cluster or a dump, it replaces `adopted` by real groups.
    A step is kept only if the plan shows no disruption. Comments stay.

    \b
    Examples:
      gpu-gitops tidy
      gpu-gitops tidy prod --kubeconfig ~/.kube/prod
      gpu-gitops tidy prod test --crds crds/
    """
    from gitops.onboard.tidy import summary, tidy_clusters
    from gitops.sources.cluster import ClusterSource

    source = ClusterSource(kubeconfig, context, dump)
    with progress("Tidying") as update:
        done = tidy_clusters(Path.cwd(), clusters, crds, source, load_restrictor, update)
    result(summary.tidy_text(done))
    for warning in done.warnings:
        note(f"warning: {warning}")
