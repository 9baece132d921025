"""`import`: existing manifests to a spec and an overlay."""

from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import note, progress, result
from gitops.kube.load_restrictor import LoadRestrictor


@click.command()
@options.paths
@click.option("--name", required=True, help="The cluster's name.")
@click.option("--openshift", required=True, metavar="VERSION", help="Its release, such as 4.20.")
@options.gpu_only
@options.load_restrictor
def command(
    paths: tuple[Path, ...],
    name: str,
    openshift: str,
    gpu_only: bool,
    load_restrictor: LoadRestrictor,
) -> None:
    """Turn existing manifests into a spec and an overlay, in the current folder.

    Nothing is written until a build proves that the overlay gives the same objects, and no file
    is overwritten.

    \b
    Examples:
      gpu-gitops import ../site/overlays/prod --name prod --openshift 4.19
      gpu-gitops import ../cluster-config --gpu-only --name prod --openshift 4.19
      helm template gpu ./chart | gpu-gitops import - --name lab --openshift 4.20
    """
    from gitops.onboard.importer import import_manifests, summary

    with progress("Building the manifests") as update:
        done = import_manifests(
            Path.cwd(),
            paths,
            name,
            openshift,
            only_gpu=gpu_only,
            load_restrictor=load_restrictor,
            tell=update,
        )
    result(summary.import_text(done))
    for warning in summary.import_warnings(done):
        note(f"warning: {warning}")
