"""`reconcile`: judge a cluster by a Git repository, and write the verdict back."""

import os
import posixpath
import re
import secrets
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gitops.cli import options
from gitops.cli.git_options import Command, access_options, publish_options, repository_options
from gitops.cli.output import note, result

if TYPE_CHECKING:
    from gitops.publish.publisher import Publication
    from gitops.publish.settings import PublishSettings
    from gitops.sources.git.access import GitAccess


def _seconds(flag: str, default: str, least: float, text: str) -> Callable[[Command], Command]:
    def check(_: click.Context, __: click.Parameter, value: timedelta) -> float:
        if value.total_seconds() < least:
            raise click.BadParameter(f"should be {least:g}s or more")
        return value.total_seconds()

    settings: dict[str, Any] = {"default": default, "show_default": True, "callback": check}
    return click.option(flag, type=options.DURATION, help=text, **settings)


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
@_seconds("--watch-timeout", "30s", 1, "How soon a dead connection to the API is noticed.")
@_seconds("--flap-window", "10m", 0, "A node that fails alike 4 times in this time is Flapping.")
@click.option(
    "--metrics-address",
    metavar="HOST:PORT",
    callback=_address,
    help="Serve /metrics, /healthz and /readyz here.",
)
@click.option("--leader-elect", is_flag=True, help="Publish only while holding the Lease.")
@click.option(
    "--lease-namespace", metavar="NAME", callback=_name, help="The Lease's, if not gpu-gitops."
)
@_seconds("--lease-duration", "137s", 1, "How long a silent leader keeps the Lease.")
@click.option(
    "--identity", metavar="NAME", callback=_name, help="This process's unique name in the election."
)
@access_options
@publish_options
def command(
    repo: str,
    status_repo: str | None,
    branch: str | None,
    kubeconfig: Path | None,
    context: str | None,
    access: "GitAccess",
    publishing: "PublishSettings",
    **values: Any,
) -> None:
    """Judge a cluster by a Git repository, and write the verdict back.

    It watches both until it is stopped, and commits to the branch status/<cluster> whenever the
    verdict changes. With --once it exits 0 when it has published, whatever the verdict, and 3 if
    the cluster or a remote was out of reach.

    \b
    Examples:
      gpu-gitops reconcile --repo https://git.example.com/team/fleet --path overlays/prod --once
      gpu-gitops reconcile --repo git@git.example.com:team/fleet --path gpu --metrics-address :8080
    """
    from gitops.catalog.marks import NAMESPACE
    from gitops.reconciler.settings import ElectionSettings, Target, Timings
    from gitops.sources.cluster.api import ApiClient
    from gitops.sources.git.repositories import Repositories, TrackedBranch

    if values["once"] and (values["leader_elect"] or values["metrics_address"]):
        raise click.UsageError("--once does not go with --leader-elect or --metrics-address")
    target = Target(
        values["paths"], values["gpu_only"], values["cluster"], values["load_restrictor"]
    )
    connect = partial(ApiClient.connect, kubeconfig, context)
    with Repositories(repo, status_repo, access) as repositories:
        tracked = TrackedBranch(repositories.tracked, branch)
        if values["once"]:
            from gitops.reconciler.once import reconcile_once

            outcome, outage = reconcile_once(connect(), repositories, tracked, target, publishing)
            _show(outcome)
            if outage:
                raise outage
            return

        from gitops.reconciler.service import Service, configure_logging

        configure_logging()
        names = ("debounce", "poll", "grace", "watch_timeout", "flap_window")
        timings = Timings(*(values[name] for name in names))
        identity = values["identity"] or f"{os.uname().nodename}_{secrets.token_hex(4)}"
        namespace = values["lease_namespace"] or NAMESPACE
        candidacy = ElectionSettings(namespace, identity, values["lease_duration"])
        standing = candidacy if values["leader_elect"] else None
        service = Service(connect, repositories, tracked, target, publishing, timings, standing)
        service.run(values["metrics_address"])


def _show(outcome: "Publication") -> None:
    from gitops.kube.quoting import one_line
    from gitops.report.verdict.words import headline

    lines = [
        f"{outcome.verdict.cluster} is {headline(outcome.verdict)}",
        f"{outcome.action}: {outcome.branch} at {outcome.commit[:12]}",
        *([f"pull request: {outcome.pull_request}"] if outcome.pull_request else []),
    ]
    result("\n".join(map(one_line, lines)))
    for warning in outcome.warnings:
        note(f"warning: {warning}")
