"""`init`: a first repository."""

from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import note, progress, result


@click.command()
@click.option("--name", default="my-cluster", show_default=True, help="The cluster's name.")
@click.option("--openshift", metavar="VERSION", help="Its release, if no cluster is read.")
@click.option(
    "--forge",
    type=click.Choice(("github", "gitlab", "gitea", "none"), case_sensitive=False),
    help="Whose CI file to write. Absent follows the Git remote, else github.",
)
@options.cluster
def command(
    name: str,
    openshift: str | None,
    forge: str | None,
    kubeconfig: Path | None,
    context: str | None,
    dump: Path | None,
) -> None:
    """Start a repository in the current folder: a spec, its rendered output, and CI.

    With a cluster or a dump, the spec names the hardware that is there. No file is overwritten.

    \b
    Examples:
      gpu-gitops init
      gpu-gitops init --name prod-east --kubeconfig ~/.kube/prod-east
      gpu-gitops init --name lab --dump must-gather.tar.gz --forge gitlab
    """

    from gitops.onboard.init import init_cluster, summary
    from gitops.sources.cluster import ClusterSource

    source = ClusterSource(kubeconfig, context, dump)
    with progress("Writing a first spec") as update:
        done = init_cluster(Path.cwd(), name, openshift, forge, source, update)
    for warning in summary.init_warnings(done):
        note(f"warning: {warning}")
    result(summary.init_text(done))
