"""`gpu-gitops preflight`"""

import re
from pathlib import Path

import click

from gitops.cli import options
from gitops.cli.output import finish, progress, result
from gitops.kube.load_restrictor import LoadRestrictor


def _version(_context: click.Context, _option: click.Parameter, value: str) -> str:
    typed = re.fullmatch(
        r"[vV]?([4-9]\.\d{1,2}(?:\.\d{1,3}(?:-[\w.]+)?)?)", value.strip(), re.ASCII
    )
    if value and not typed:
        raise click.BadParameter(f"{value!r} is no version of OpenShift, such as 4.20 or 4.20.6")
    return typed[1] if typed else ""


def _kernel(_context: click.Context, _option: click.Parameter, value: str) -> str:
    if value and not re.fullmatch(r"\d+\.\d+\.\d+-[\w.+-]{1,100}", value.strip(), re.ASCII):
        raise click.BadParameter(f"{value!r} is no kernel, such as 5.14.0-570.64.1.el9_6.x86_64")
    return value.strip()


@click.command(short_help="Say whether the GPU stack survives an OpenShift upgrade.")
@options.paths
@click.option("--to", required=True, metavar="VERSION", callback=_version, help="The target.")
@click.option(
    "--from",
    "start",
    default="",
    metavar="VERSION",
    callback=_version,
    help="Today's version, if neither a cluster nor the manifests say it.",
)
@click.option(
    "--kernel",
    default="",
    metavar="NAME",
    callback=_kernel,
    help="The target's kernel, as `uname -r` prints it, for exact images and mappings.",
)
@options.cluster
@options.gpu_only
@options.load_restrictor
@options.output("text", "json", "markdown")
def command(
    paths: tuple[Path, ...],
    to: str,
    start: str,
    kernel: str,
    kubeconfig: Path | None,
    context: str | None,
    dump: Path | None,
    gpu_only: bool,
    load_restrictor: LoadRestrictor,
    output: str,
) -> None:
    """Say whether the GPU stack survives an upgrade of OpenShift, and give its steps.

    PATH is a kustomization, or a plain folder or file of manifests. A cluster is read only if
    one is given, and no registry is asked. Exits with 1 if something stands in the way.

    \b
    Examples:
      gpu-gitops preflight overlays/prod --to 4.21
      gpu-gitops preflight apps/gpu --to 4.22.3 --context prod -o markdown
    """
    from gitops.report.preflight import formatted
    from gitops.sources.cluster import ClusterSource
    from gitops.workflows.preflight import assess

    if not to:
        raise click.BadParameter("is empty", param_hint="--to")
    cluster = ClusterSource(kubeconfig, context, dump)
    with progress("Building the manifests") as update:
        report = assess(
            paths,
            cluster,
            to,
            from_version=start,
            kernel=kernel,
            gpu_only=gpu_only,
            load_restrictor=load_restrictor,
            tell=update,
        )
    result(formatted(report, output))
    finish(fine=not report.obstacles)
