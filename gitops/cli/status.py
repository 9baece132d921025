"""`status`: the fleet's verdicts, from Git alone."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

import click

from gitops.cli import git_options, options
from gitops.cli.output import finish, note, progress, result
from gitops.kube.quoting import counted

if TYPE_CHECKING:
    from gitops.kube.load_restrictor import LoadRestrictor
    from gitops.sources.git.access import GitAccess


@click.command()
@click.argument("clusters", metavar="[CLUSTER]...", nargs=-1)
@git_options.repository_options
@click.option("--revision", metavar="SHA", help="Accept only verdicts on this commit's manifests.")
@click.option(
    "--wait", type=options.DURATION, default="0", help="Wait this long for all to be fine."
)
@options.load_restrictor
@click.option("--versions", is_flag=True, help="Show the drivers, kernels and operators.")
@click.option(
    "--since",
    type=options.SINCE,
    default="30d",
    show_default=True,
    help="Where html's timelines begin.",
)
@options.output("text", "json", "markdown", "junit", "html")
@git_options.access_options
def command(
    clusters: tuple[str, ...],
    repo: str,
    status_repo: str | None,
    status_branch: str | None,
    revision: str | None,
    wait: timedelta,
    load_restrictor: "LoadRestrictor",
    versions: bool,
    since: datetime,
    output: str,
    access: "GitAccess",
) -> None:
    """Show the fleet's verdicts, from Git alone.

    Exits with 0 if every cluster is Ready with no drift. An expired verdict is Unknown.

    \b
    Examples:
      gpu-gitops status --repo https://github.com/acme/fleet.git
      gpu-gitops status canary --repo URL --revision "$SHA" --wait 30m
      gpu-gitops status --repo URL -o html > fleet.html
    """
    from gitops.report import fleet
    from gitops.sources.git.repositories import Repositories
    from gitops.workflows.status import fleet_page, is_fine, status

    with (
        Repositories(repo, status_repo, access) as repositories,
        progress("Reading the verdicts") as update,
    ):
        verdicts = status(
            repositories, clusters, status_branch, revision, wait, note, load_restrictor
        )
        if not verdicts:
            where = f"on {status_branch}" if status_branch else "on a branch status/<cluster>"
            note(f"{repositories.status.url} has no verdict {where}.")
            note("Give the --status-repo and --status-branch that the reconciler has.")
        if output == "html":
            update(f"Reading the history of {counted(len(verdicts), 'cluster')}")
            report = fleet_page(repositories.status, verdicts, status_branch, since)
        else:
            report = fleet.formatted(verdicts, output, versions)
    result(report)
    finish(fine=is_fine(verdicts))
