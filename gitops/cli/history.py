"""`history`: each node's states over time, from Git alone."""

from datetime import datetime
from typing import TYPE_CHECKING

import click

from gitops.cli import git_options, options
from gitops.cli.output import progress, result

if TYPE_CHECKING:
    from gitops.sources.git.access import GitAccess


@click.command()
@click.argument("cluster")
@git_options.repository_options
@click.option("--node", "nodes", metavar="N", multiple=True, help="Only this node, in full.")
@click.option(
    "--since", type=options.SINCE, help="Go back only this far, such as 30d or 2026-01-31."
)
@options.output("text", "json")
@git_options.access_options
def command(
    cluster: str,
    repo: str,
    status_repo: str | None,
    status_branch: str | None,
    nodes: tuple[str, ...],
    since: datetime | None,
    output: str,
    access: "GitAccess",
) -> None:
    """Show each node's states over time, from Git alone.

    Time that no valid verdict covers is Unknown. Exits with 0 whatever the states were.

    \b
    Examples:
      gpu-gitops history prod --repo https://github.com/acme/fleet.git
      gpu-gitops history prod --repo URL --node gpu-3 --since 30d
    """
    from gitops.report import history as views
    from gitops.sources.git.repositories import Repositories
    from gitops.workflows.history import history

    with Repositories(repo, status_repo, access) as repositories, progress("Reading the history"):
        found = history(repositories.status, cluster, status_branch, nodes, since)
    result(views.as_json(found) if output == "json" else views.text(found, in_full=bool(nodes)))
