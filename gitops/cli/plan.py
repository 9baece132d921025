"""`gpu-gitops plan`"""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from gitops.cli import git_options, options
from gitops.cli.output import finish, note, progress, result
from gitops.kube.load_restrictor import LoadRestrictor

if TYPE_CHECKING:
    from gitops.sources.git.access import GitAccess

# As `Action` has them, which takes pydantic to import.
ACTIONS = ("Reboot", "Unknown", "Drain", "DriverReload", "PodRestart", "ResourceRemoved")


@click.command(short_help="Say what a change will reboot, drain or reload.")
@click.argument("clusters", nargs=-1, metavar="[CLUSTER]...")
@click.option("--base", required=True, metavar="REF", help="The commit to compare with.")
@click.option(
    "--fail-on",
    type=click.Choice(ACTIONS, case_sensitive=False),
    metavar="ACTION",
    help=f"Exit with 1 on this action, a worse one or Unknown. Worst first: {', '.join(ACTIONS)}.",
)
@options.output("text", "json", "markdown", "junit")
@options.cluster
@options.load_restrictor
@git_options.comment_options
@git_options.access_options
def command(
    clusters: tuple[str, ...],
    base: str,
    fail_on: str | None,
    output: str,
    kubeconfig: Path | None,
    context: str | None,
    dump: Path | None,
    load_restrictor: LoadRestrictor,
    comment: bool,
    repo: str | None,
    pull_request: int | None,
    access: "GitAccess",
) -> None:
    """Compare the built manifests of the working tree with those at REF, and say what a sync
    will do to running work.

    CLUSTER is the name of an overlay, or any folder of manifests. The default is every overlay.
    No cluster is needed. With one, or a dump, the plan names the nodes, pods and VMs.
    Exits with 0 unless --fail-on is met.

    \b
    Examples:
      gpu-gitops plan --base origin/main
      gpu-gitops plan --base origin/main --fail-on Reboot --comment
      gpu-gitops plan prod --base HEAD --context prod
    """
    from gitops.sources.cluster import ClusterSource
    from gitops.workflows.plan import plan_clusters

    source = ClusterSource(kubeconfig, context, dump)
    with progress("Comparing with the base") as update:
        plan = plan_clusters(Path.cwd(), base, clusters, source, update, load_restrictor)
    from gitops.plan.model import Action
    from gitops.report.plan import formatted

    threshold = Action(fail_on) if fail_on else None
    result(formatted(plan, output, threshold))
    if comment:
        from gitops.publish.comments import keep_comment
        from gitops.report.plan.markdown import markdown

        url = keep_comment(lambda limit: markdown(plan, limit), access, repo, pull_request)
        note(f"Commented: {url}")
    failing = [
        cluster.name for cluster in plan.clusters if threshold and cluster.meeting(threshold)
    ]
    if failing:
        note(f"--fail-on {threshold} is met by {len(failing)} of the clusters, first {failing[0]}")
    finish(fine=not failing)
