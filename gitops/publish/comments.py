"""Keeps one comment up to date on a pull request, from a CI job or a terminal."""

import json
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.publish import layout
from gitops.publish.forges.detection import connect, require_api
from gitops.sources.git.access import GitAccess
from gitops.sources.git.credentials import endpoints


def keep_comment(
    render: Callable[[int], str],
    access: GitAccess,
    repo: str | None = None,
    number: int | None = None,
    key: str = "plan",
) -> str:
    """Writes or updates our comment on the pull request.

    `render` gives Markdown of at most so many characters. Returns the comment's address.
    """
    if repo is None:
        repo, api = _repository_of_job()
        access = replace(access, forge_url=access.forge_url or api)
    number = number or _number_of_job()
    missing = [
        Problem(f"--comment needs {option} outside a pull request's CI job")
        for option, value in (("--repo", repo), ("--pull-request", number))
        if not value
    ]
    if not repo or not number:
        raise BadInputError(*missing)
    endpoint, _ = endpoints(repo, None, access)
    require_api(endpoint, "--comment")
    forge = connect(endpoint)
    marker = f"<!-- gpu-gitops {layout.slug(key)} -->"
    room = forge.body_limit - len(marker) - 1
    return forge.keep_comment(number, marker, f"{marker}\n{render(room)[:room]}")


def _repository_of_job() -> tuple[str | None, str | None]:
    """Returns the CI job's repository and its API. Gitea and Forgejo set GitHub's variables."""
    env = os.environ
    if env.get("GITHUB_SERVER_URL") and env.get("GITHUB_REPOSITORY"):
        server = env["GITHUB_SERVER_URL"].rstrip("/")
        return f"{server}/{env['GITHUB_REPOSITORY']}", env.get("GITHUB_API_URL")
    return env.get("CI_MERGE_REQUEST_PROJECT_URL") or env.get("CI_PROJECT_URL"), env.get(
        "CI_API_V4_URL"
    )


def _number_of_job() -> int | None:
    if (iid := os.environ.get("CI_MERGE_REQUEST_IID", "")).isdecimal():
        return int(iid)
    if match := re.fullmatch(r"refs/pull/(\d+)/\w+", os.environ.get("GITHUB_REF", "")):
        return int(match[1])
    try:
        event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        return int(event["pull_request"]["number"])
    except (OSError, ValueError, KeyError, TypeError):
        return None
