"""The options by which `reconcile`, `status` and `plan` reach Git hosts and forges.

Each also reads the variable GPU_GITOPS_<OPTION>. No option takes a secret: `ps` shows arguments.
"""

import functools
import inspect
import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any

import click

from gitops.cli.options import DURATION, PATH

Command = Callable[..., Any]
_Decorator = Callable[[Command], Command]


def _option(flag: str, description: str, **settings: Any) -> _Decorator:
    variable = "GPU_GITOPS_" + flag.partition("/")[0].lstrip("-").replace("-", "_").upper()
    return click.option(flag, envvar=variable, help=description, **settings)


def _file(flag: str, description: str) -> _Decorator:
    return _option(flag, description, type=PATH, metavar="FILE")


def _duration(flag: str, description: str, default: str, most_days: int) -> _Decorator:
    def check(_: click.Context, __: click.Parameter, value: timedelta) -> timedelta:
        if not timedelta(seconds=1) <= value <= timedelta(days=most_days):
            raise click.BadParameter(f"should be from 1s to {most_days}d")
        return value

    return _option(
        flag, description, type=DURATION, default=default, show_default=True, callback=check
    )


def _author(_: click.Context, __: click.Parameter, value: str | None) -> tuple[str, ...]:
    if value is None:
        return ()
    if not (match := re.fullmatch(r"\s*(\w[^<>\n]*?)\s*<([^<>\s]+)>\s*", value)):
        raise click.BadParameter("should be NAME <ADDRESS>")
    return match.groups()


def _adding(command: Command, options: tuple[_Decorator, ...]) -> Command:
    return functools.reduce(lambda result, option: option(result), reversed(options), command)


_REPOSITORY = (
    _option("--repo", "The repository of the manifests.", metavar="URL", required=True),
    _option("--status-repo", "The repository of the verdicts, if another.", metavar="URL"),
    _option(
        "--status-branch", "One branch for verdicts, instead of status/<cluster>.", metavar="B"
    ),
)
_ACCESS = (
    _file("--token-file", "Holds the token for --repo's host. Or set GPU_GITOPS_TOKEN."),
    _file("--status-token-file", "The same for verdicts. Or set GPU_GITOPS_STATUS_TOKEN."),
    _option("--git-username", "The account of the token, if the host wants one.", metavar="NAME"),
    _file("--ssh-key-file", "A private SSH key with no passphrase."),
    _file("--status-ssh-key-file", "The same for verdicts."),
    _file("--known-hosts-file", "The SSH host keys to trust."),
    _file("--ca-file", "More certificate authorities to trust, in PEM."),
    _option("--proxy", "An HTTP proxy for Git and the forge alone.", metavar="URL"),
    _duration("--git-timeout", "For each Git command and forge request.", "30s", most_days=1),
    _option(
        "--forge",
        "The kind of forge, where it is not detected. Forgejo is gitea.",
        type=click.Choice(("github", "gitlab", "gitea"), case_sensitive=False),
    ),
    _option("--forge-url", "The forge's API, if not at its usual address.", metavar="URL"),
    _option("--github-app-id", "Act as this GitHub App.", metavar="ID"),
    _file("--github-app-key-file", "The App's private key."),
)
_PUBLISHING = (
    _option(
        "--publish",
        "pull-request also proposes each verdict to --status-branch, or to the tracked branch.",
        type=click.Choice(("commit", "pull-request")),
        default="commit",
        show_default=True,
    ),
    _option(
        "--propose-drift",
        "Keep one pull request to the tracked branch, with what accept would write.",
        is_flag=True,
    ),
    _duration("--heartbeat", "How often an unchanged verdict is renewed.", "6h", most_days=365),
    _option(
        "--commit-status/--no-commit-status",
        "Show the verdict on the judged commit, given a token for its forge.",
        default=True,
        show_default=True,
    ),
    _file("--signing-key-file", "Sign commits with this private SSH key."),
    _option("--author", "The author of the commits.", metavar="'NAME <ADDRESS>'", callback=_author),
)
_COMMENT = (
    click.option(
        "--comment", is_flag=True, help="Keep one comment up to date on the pull request."
    ),
    _option("--repo", "Its repository, outside a CI job.", metavar="URL"),
    _option("--pull-request", "Its number, outside a CI job.", type=click.IntRange(1), metavar="N"),
)


def grouped(name: str, settings: Callable[..., object]) -> _Decorator:
    """Passes a command one dataclass as `name`, in place of the options named like its fields."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            fields = {field: values.pop(field) for field in inspect.signature(settings).parameters}
            return command(**{name: settings(**fields)}, **values)

        return gathered

    return decorate


def repository_options(command: Command) -> Command:
    """Adds `repo`, `status_repo` and `status_branch`."""
    return _adding(command, _REPOSITORY)


def comment_options(command: Command) -> Command:
    """Adds `comment`, `repo` and `pull_request`."""
    return _adding(command, _COMMENT)


def access_options(command: Command) -> Command:
    """Adds `access`, a GitAccess."""

    @functools.wraps(command)
    def gathered(**values: Any) -> Any:
        from dataclasses import fields

        from gitops.sources.git.access import GitAccess

        access = GitAccess(**{field.name: values.pop(field.name) for field in fields(GitAccess)})
        access.require_files()
        return command(access=access, **values)

    return _adding(gathered, _ACCESS)


def publish_options(command: Command) -> Command:
    """Adds `publishing`, a PublishSettings, which takes `status_branch` in."""

    @functools.wraps(command)
    def gathered(**values: Any) -> Any:
        from gitops.publish.settings import PublishSettings
        from gitops.sources.git.access import read_credential
        from gitops.sources.git.store import Author

        if signing_key := values.pop("signing_key_file"):
            read_credential(signing_key, "--signing-key-file")
        name, email = values.pop("author") or (Author.name, Author.email)
        publishing = PublishSettings(
            pull_request=values.pop("publish") == "pull-request",
            status_branch=values.pop("status_branch"),
            heartbeat=values.pop("heartbeat"),
            commit_status=values.pop("commit_status"),
            propose_drift=values.pop("propose_drift"),
            author=Author(name, email, signing_key),
        )
        return command(publishing=publishing, **values)

    return _adding(gathered, _PUBLISHING)
