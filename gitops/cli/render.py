"""`render`: specs to manifests."""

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
    from gitops.workflows import generate, generate_folder, writing

    root = Path.cwd()
    with progress("Rendering"), writing.locked(root, read_only=check):
        names = generate.cluster_names(root, clusters)
        compiled = generate.compile_clusters(root, names, load_restrictor)
        updates = [generate_folder.update_for(root, cluster) for cluster in compiled]
        updates += [] if clusters else generate_folder.removals(root)
        if not check:
            generate_folder.apply(root, updates)
    for warning in dict.fromkeys(w for cluster in compiled for w in cluster.warnings):
        note(f"warning: {warning}")
    stale = [update for update in updates if update.is_stale]
    for update in stale:
        if check:
            result(update.diff().removesuffix("\n"))
        else:
            outcome = (
                f"{len(update.new)} files" if update.new else "removed, as its overlay is gone"
            )
            result(f"{generate.GENERATED}/{update.name}: {outcome}")
    if not stale:
        result(f"{generate.GENERATED}/ is up to date")
    elif check:
        note(f"stale: {', '.join(update.name for update in stale)} (run `gpu-gitops render`)")
    finish(fine=not (check and stale))
