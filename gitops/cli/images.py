"""`images`: what a disconnected cluster needs mirrored."""

from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import note, progress, result
from gitops.kube.load_restrictor import LoadRestrictor


@click.command()
@click.argument("clusters", nargs=-1, metavar="[CLUSTER]...")
@options.output("text", "oc-mirror")
@options.load_restrictor
def command(clusters: tuple[str, ...], output: str, load_restrictor: LoadRestrictor) -> None:
    """List the images that the specs need, by their public names.

    The list has each operator catalog. The oc-mirror form names its packages and channels too.

    \b
    Examples:
      gpu-gitops images                               Of every cluster, one a line
      gpu-gitops images edge -o oc-mirror > set.yaml  An ImageSetConfiguration
    """
    from gitops.render import mirror
    from gitops.report.images import formatted
    from gitops.workflows.render import compiling

    root = Path.cwd()
    with progress("Reading the specs") as update:
        names = compiling.cluster_names(root, clusters)
        compiled = compiling.compile_clusters(root, names, load_restrictor, update)
    renderings = [cluster.rendering for cluster in compiled]
    for image in mirror.unnamed_images(renderings):
        note(f"warning: not listed, since its tags depend on the nodes' kernels: {image}")
    result(formatted(renderings, output))
