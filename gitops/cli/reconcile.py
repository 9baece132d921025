"""`reconcile`: judge a cluster by a Git repository, and write the verdict back."""

import os
import posixpath
import re
import secrets
from collections.abc import Callable
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import click

from gitops.catalog.marks import NAMESPACE
from gitops.cli import options
from gitops.cli.git_options import (
    Command,
    access_options,
    grouped,
    publish_options,
    repository_options,
)
from gitops.cli.output import note, result
from gitops.reconciler.settings import (
    ElectionSettings,
    ReconcileSettings,
    ServiceSettings,
    Target,
    Timings,
)

if TYPE_CHECKING:
    from gitops.reconciler.once import Pass


def _seconds(
    flag: str, default: str, least: float, text: str, field: str = ""
) -> Callable[[Command], Command]:
    """Returns an option that takes a duration, and gives its seconds to `field` or its own name."""

    def check(_: click.Context, __: click.Parameter, value: timedelta) -> float:
        if value.total_seconds() < least:
            raise click.BadParameter(f"should be {least:g}s or more")
        return value.total_seconds()

    settings: dict[str, Any] = {"default": default, "show_default": True, "callback": check}
    return click.option(*filter(None, (flag, field)), type=options.DURATION, help=text, **settings)


def _paths(_: click.Context, __: click.Parameter, typed: tuple[str, ...]) -> tuple[str, ...]:
    paths = tuple(dict.fromkeys(posixpath.normpath(path) for path in typed))
    for path in paths:
        if path.startswith("/") or path.partition("/")[0] == "..":
            raise click.BadParameter(f"{path!r} should be a path from the top of the repository")
    return paths


def _name(_: click.Context, __: click.Parameter, typed: str | None) -> str | None:
    # An unset variable in a script gives an empty value, which must not pass for the default.
    if typed is not None and not typed.strip():
        raise click.BadParameter("should not be empty")
    return typed and typed.strip()


def _namespace(context: click.Context, option: click.Parameter, typed: str | None) -> str:
    return _name(context, option, typed) or NAMESPACE


def _identity(context: click.Context, option: click.Parameter, typed: str | None) -> str:
    return _name(context, option, typed) or f"{os.uname().nodename}_{secrets.token_hex(4)}"


def _address(_: click.Context, __: click.Parameter, typed: str | None) -> tuple[str, int] | None:
    if typed is None:
        return None
    match = re.fullmatch(r"(?:\[?([\w.:%-]*?)\]?:)?([0-9]{1,5})", typed)
    if not match or not 0 < int(match[2]) < 65536:
        raise click.BadParameter("should be HOST:PORT, or :PORT for every address")
    return match[1] or "", int(match[2])


@click.command()
@repository_options
@click.option(
    "--path",
    "paths",
    multiple=True,
    required=True,
    metavar="PATH",
    callback=_paths,
    help="A kustomization or folder of manifests in the repository. May be repeated.",
)
@click.option("--branch", metavar="B", help="The tracked branch, if not the remote's HEAD.")
@click.option(
    "--cluster",
    metavar="NAME",
    callback=_name,
    help="The name to publish under, if not the manifests'.",
)
@click.option("--once", is_flag=True, help="Judge and publish once, then exit.")
@options.gpu_only
@options.load_restrictor
@options.kubeconfig
@options.context
@_seconds("--debounce", "5s", 0, "How long changes are gathered before they are judged.")
@_seconds("--poll", "30s", 0.1, "Between two looks for a new commit.")
@_seconds("--grace", "30s", 0, "How long the API may fail before Unknown is published.")
@_seconds(
    "--watch-timeout", "30s", 1, "How soon a dead connection to the API is noticed.", field="watch"
)
@_seconds("--flap-window", "10m", 0, "A node that fails alike 4 times in this time is Flapping.")
@click.option(
    "--metrics-address",
    metavar="HOST:PORT",
    callback=_address,
    help="Serve /metrics, /healthz and /readyz here.",
)
@click.option("--leader-elect", is_flag=True, help="Publish only while holding the Lease.")
@click.option(
    "--lease-namespace",
    "namespace",
    metavar="NAME",
    callback=_namespace,
    help="The Lease's, if not gpu-gitops.",
)
@_seconds(
    "--lease-duration", "137s", 1, "How long a silent leader keeps the Lease.", field="seconds"
)
@click.option(
    "--identity",
    metavar="NAME",
    callback=_identity,
    help="This process's unique name in the election.",
)
@access_options
@publish_options
@grouped("target", Target)
@grouped("settings", ReconcileSettings)
@grouped("timings", Timings)
@grouped("election", ElectionSettings)
@grouped("service", ServiceSettings)
def command(once: bool, settings: ReconcileSettings, service: ServiceSettings) -> None:
    """Judge a cluster by a Git repository, and write the verdict back.

    It watches both until it is stopped, and commits to the branch status/<cluster> whenever the
    verdict changes. With --once it exits 0 when it has published, whatever the verdict, and 3 if
    the cluster or a remote was out of reach.

    \b
    Examples:
      gpu-gitops reconcile --repo https://git.example.com/team/fleet --path overlays/prod --once
      gpu-gitops reconcile --repo git@git.example.com:team/fleet --path gpu --metrics-address :8080
    """
    if not once:
        from gitops.reconciler.service import run_service

        run_service(settings, service)
        return
    if service.leader_elect or service.metrics_address:
        raise click.UsageError("--once does not go with --leader-elect or --metrics-address")
    from gitops.reconciler.once import reconcile_once

    done = reconcile_once(settings)
    _show(done)
    if done.outage:
        raise done.outage


def _show(done: "Pass") -> None:
    from gitops.kube.quoting import one_line
    from gitops.report.verdict.words import headline

    publication = done.publication
    lines = [
        f"{publication.verdict.cluster} is {headline(publication.verdict)}",
        f"{publication.action}: {publication.branch} at {publication.commit[:12]}",
        *([f"pull request: {publication.pull_request}"] if publication.pull_request else []),
        *([f"drift proposed: {done.drift_request}"] if done.drift_request else []),
    ]
    result("\n".join(map(one_line, lines)))
    for warning in publication.warnings:
        note(f"warning: {warning}")
    if done.obstacle:
        note(f"warning: drift not proposed: {done.obstacle}")
