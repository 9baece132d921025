"""The `reconciler:` block: the service that publishes this cluster's verdict from inside it."""

import re
from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gitops.contracts.base import Duration
from gitops.spec.models import values as v
from gitops.spec.models.values import ANY_CASE, Model

_HOST = r"(?:[\w.-]+|\[[0-9a-fA-F:]+\])(?::\d+)?"
_PATH = r"[\w.~%+/-]"
_WEB_URL = rf"https?://{_HOST}(?:/{_PATH}*)?"
_SSH_URL = rf"ssh://(?:[\w.-]+@)?{_HOST}/{_PATH}+|[\w.-]+@[\w.-]+:{_PATH}+"


def _without_credentials(url: str) -> str:
    """Checked first, since the other errors quote the value."""
    if re.search(r"(?i)https?://.*@|:[^/@]*@|\?", url):
        raise v.invalid("must hold no credentials", "keep them in a Secret, and name it here")
    return url


def _whole_seconds(duration: timedelta) -> timedelta:
    if duration.microseconds:
        raise v.invalid("should be whole seconds")
    return duration


def _tidy(path: object) -> object:
    return path.removeprefix("./").rstrip("/") if isinstance(path, str) else path


_NO_CREDENTIALS = AfterValidator(_without_credentials)
GitUrl = Annotated[
    str, _NO_CREDENTIALS, v.shaped(f"{_WEB_URL}|{_SSH_URL}", "an HTTPS or SSH address", 1024)
]
WebUrl = Annotated[str, _NO_CREDENTIALS, v.shaped(_WEB_URL, "an HTTP or HTTPS address", 1024)]
Branch = Annotated[str, v.shaped(r"\w[\w+-]*(?:[./][\w+-]+)*", "a branch name"), v.UNQUOTED]
Folder = Annotated[v.RelativePath, BeforeValidator(_tidy)]
Seconds = Annotated[Duration, AfterValidator(_whole_seconds)]
_Key = Annotated[str, v.shaped(r"(?!\.\.?$)[\w.-]+", "a key of a Secret or ConfigMap")]
_Word = Annotated[str, v.shaped(r"[\w.@+-]+", "a name or an id"), v.UNQUOTED]
_Author = Annotated[str, v.shaped(r"\w[^<>$\x00-\x1f]*<[^<>$\s]+>", "of the form NAME <ADDRESS>")]


class SecretKey(Model):
    secret: v.DottedName = Field(description="A Secret in gpu-gitops, which you create.")
    key: _Key = Field(description="The key in it.")


class PublicKey(Model):
    secret: v.DottedName | None = Field(None, description="A Secret in gpu-gitops.")
    config_map: v.DottedName | None = Field(None, description="Or a ConfigMap there.")
    key: _Key = Field(description="The key in it.")

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.secret is None) == (self.config_map is None):
            raise v.invalid("needs either secret or configMap")
        return self


class ImageBuild(Model):
    git: GitUrl = Field(description="A repository that holds the source of gpu-gitops.")
    ref: Branch | None = Field(None, description="A commit, tag or branch. Absent means HEAD.")
    secret: v.DottedName | None = Field(
        None, description="A Secret in gpu-gitops with which OpenShift clones it."
    )

    @model_validator(mode="after")
    def _can_clone(self) -> Self:
        if re.fullmatch(_SSH_URL, self.git) and not self.secret:
            raise v.invalid("needs secret for an SSH address")
        return self


class Reconciler(Model):
    image: v.Image | None = Field(
        None, description="An image that you built from this project's Containerfile."
    )
    build: ImageBuild | None = Field(None, description="Or have OpenShift build that image.")
    pull_secret: v.DottedName | None = Field(
        None, description="A Secret in gpu-gitops that pulls `image`, or `build`'s base images."
    )
    repo: GitUrl = Field(description="The repository that holds this spec.")
    branch: Branch | None = Field(
        None, description="The tracked branch. Absent means `delivery`'s, or else HEAD."
    )
    path: Folder | None = Field(
        None,
        description="The overlay, from the repository's top. Absent means overlays/<name>, "
        "in `delivery`'s folder.",
    )
    load_restrictor: Annotated[Literal["root-only", "none"], ANY_CASE] = Field(
        "root-only", description="With `none`, the overlay may use any file of its repository."
    )
    status_repo: GitUrl = Field(
        description="Where verdicts go, even if that is `repo`. Node names are published there."
    )
    status_branch: Branch | None = Field(
        None, description="The verdicts' branch, or with `pull-request` the base."
    )
    publish: Annotated[Literal["commit", "pull-request"], ANY_CASE] = Field(
        "commit", description="`pull-request` also keeps one pull request open."
    )
    commit_status: bool = Field(True, description="Show the verdict on the judged commit.")
    propose_drift: bool = Field(
        False, description="Keep a pull request to `repo` that accepts the cluster's drift."
    )
    debounce: Seconds | None = Field(None, description="How long changes are gathered.")
    poll: Seconds | None = Field(None, description="Between two looks for a new commit.")
    heartbeat: Seconds | None = Field(None, description="How often a verdict is renewed.")
    author: _Author | None = Field(None, description="The commits' author: NAME <ADDRESS>.")
    forge: Annotated[Literal["github", "gitlab", "gitea"], ANY_CASE] | None = Field(
        None, description="The kind of forge, where it is not detected."
    )
    forge_url: WebUrl | None = Field(None, description="Its API, if not at the usual address.")
    proxy: WebUrl | None = Field(None, description="An HTTP proxy for Git and the forge.")
    git_username: _Word | None = Field(None, description="The token's account, if wanted.")
    github_app_id: _Word | None = Field(None, description="Act as this GitHub App.")
    github_app_key: SecretKey | None = Field(None, description="The App's private key.")
    token: SecretKey | None = Field(None, description="The HTTPS token for `repo`'s host.")
    status_token: SecretKey | None = Field(None, description="Another token for `statusRepo`.")
    ssh_key: SecretKey | None = Field(None, description="The private SSH key.")
    status_ssh_key: SecretKey | None = Field(None, description="Another key for `statusRepo`.")
    signing_key: SecretKey | None = Field(None, description="An SSH key that signs the commits.")
    known_hosts: PublicKey | None = Field(None, description="The SSH host keys to trust.")
    ca: PublicKey | None = Field(None, description="More certificate authorities, in PEM.")
    replicas: Annotated[int, Field(ge=0, le=5)] = Field(1, description="One leads; others wait.")
    monitoring: bool = Field(True, description="Render the ServiceMonitor and the alerts.")

    @model_validator(mode="after")
    def _has_one_image(self) -> Self:
        if (self.image is None) == (self.build is None):
            raise v.invalid("needs either image or build", "no image of gpu-gitops is published")
        return self

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if (self.github_app_id is None) != (self.github_app_key is None):
            raise v.invalid("needs both githubAppId and githubAppKey, or neither")
        has_status_token = self.status_token and self.status_repo == self.repo
        if self.propose_drift and not (self.token or self.github_app_id or has_status_token):
            raise v.invalid("needs token or githubAppId for proposeDrift", "it opens pull requests")
        uses_ssh = any(re.fullmatch(_SSH_URL, url) for url in (self.repo, self.status_repo))
        if uses_ssh and not self.known_hosts:
            raise v.invalid("needs knownHosts for an SSH address", "see ssh-keyscan")
        return self
