"""`render`: specs to manifests."""

import os
import sys
from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import finish, note, progress, result
from gitops.kube.load_restrictor import LoadRestrictor


@click.command()
@click.argument("clusters", nargs=-1, metavar="[CLUSTER]...")
@click.option("--check", is_flag=True, help="Write nothing. Exit 1 with a diff if output is stale.")
@options.load_restrictor
def command(clusters: tuple[str, ...], check: bool, load_restrictor: LoadRestrictor) -> None:
    """Turn overlays/*/cluster.yaml into generated/.

    Nothing is written unless every spec compiles.

    \b
    Examples:
      gpu-gitops render             Every cluster under the current folder
      gpu-gitops render prod-east   One of them
      gpu-gitops render --check     In CI
    """
    from gitops.catalog.marks import GENERATED
    from gitops.workflows.render import render_clusters

    # Only Linux tells, and only there is a fork safe beside the system's libraries.
    cpus = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    with progress("Rendering"):
        stale, warnings = render_clusters(
            Path.cwd(), clusters, load_restrictor, write=not check, cpus=cpus
        )
    for warning in warnings:
        note(f"warning: {warning}")

    for update in stale:
        if check:
            result(update.diff().removesuffix("\n"))
        else:
            outcome = (
                f"{len(update.new)} files" if update.new else "removed, as its overlay is gone"
            )
            result(f"{GENERATED}/{update.name}: {outcome}")
    if not stale:
        result(f"{GENERATED}/ is up to date")
    elif check:
        note(f"stale: {', '.join(update.name for update in stale)} (run `gpu-gitops render`)")
    finish(fine=not (check and stale))
