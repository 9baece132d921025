"""`gpu-gitops lint`."""

import os
from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import finish, progress, result, workflow_command
from gitops.kube.load_restrictor import LoadRestrictor


@click.command()
@options.paths
@click.option(
    "--crds",
    multiple=True,
    type=options.PATH,
    metavar="DIR",
    help="A folder or file of CRDs to validate against. May be repeated.",
)
@options.kubeconfig
@options.context
@options.load_restrictor
@options.output("text", "json", "markdown", "junit", "github")
def command(
    paths: tuple[Path, ...],
    crds: tuple[Path, ...],
    kubeconfig: Path | None,
    context: str | None,
    load_restrictor: LoadRestrictor,
    output: str,
) -> None:
    """Find what is wrong with manifests before they reach a cluster.

    PATH is a kustomization, or a folder or file of manifests, generated or not. A cluster is
    asked for its CRDs only if --kubeconfig or --context is given. Exits with 1 on any finding.

    \b
    Examples:
      gpu-gitops lint overlays/prod
      gpu-gitops lint manifests/ --crds crds/ -o json
      gpu-gitops lint overlays/prod --context prod
      helm template gpu ./chart | gpu-gitops lint -
    """
    from gitops.report import lint as views
    from gitops.workflows.lint import lint

    with progress("Building the manifests") as update:
        report = lint(paths, crds, kubeconfig, context, load_restrictor, update)
    result(views.formatted(report, output))
    if os.environ.get("GITHUB_ACTIONS") == "true" or output == "github":
        # The runner reads both streams, and a document on stdout must stay whole.
        checkout = os.environ.get("GITHUB_WORKSPACE") or os.curdir
        for finding in report.findings:
            line = views.annotation(finding, checkout)
            workflow_command(line, as_result=output in ("text", "github"))
    finish(fine=not report.findings)
