"""The user's settings for reaching Git hosts and forges, and the files that ssh needs.

The settings hold the names of secret files, never a secret.
"""

import os
import pwd
import shlex
from dataclasses import dataclass, field, fields
from datetime import timedelta
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.kube.limits import MIB
from gitops.kube.text_files import read_text

# The largest such file is a CA bundle, and a system's whole bundle is a quarter of this.
_CREDENTIAL_BYTES = MIB


@dataclass(frozen=True)
class GitAccess:
    token_file: Path | None = None
    status_token_file: Path | None = None
    git_username: str | None = None
    ssh_key_file: Path | None = None
    status_ssh_key_file: Path | None = None
    known_hosts_file: Path | None = None
    ca_file: Path | None = None
    proxy: str | None = field(default=None, repr=False)
    #: For each Git command and each request to a forge.
    git_timeout: timedelta = timedelta(seconds=30)
    forge: str | None = None
    forge_url: str | None = field(default=None, repr=False)
    github_app_id: str | None = None
    github_app_key_file: Path | None = None

    def require_files(self) -> None:
        """Raises an error that names every given file that cannot be read."""
        problems: list[Problem] = []
        for name in (entry.name for entry in fields(self)):
            try:
                if isinstance(path := getattr(self, name), Path):
                    read_credential(path, "--" + name.replace("_", "-"))
            except BadInputError as error:
                problems += error.problems
        if problems:
            raise BadInputError(*problems)


def read_credential(path: Path, option: str) -> str:
    """Returns the text of a file that holds a secret.

    Errors name the option, since a secret may have been typed in place of its file's name.
    """
    return read_text(path, _CREDENTIAL_BYTES, f"the file given as {option}").strip()


def private_copy(key_file: Path, option: str, folder: Path) -> Path:
    """Copies a key into the folder, for our user alone, and returns the copy's path.

    ssh refuses a key that a group can read, as in a mounted Secret, or with no last newline.
    """
    copy = folder / option.lstrip("-")
    copy.touch(mode=0o600)
    copy.write_text(read_credential(key_file, option) + "\n")
    return copy


def ssh_variables(key_file: Path | None, access: GitAccess, folder: Path) -> dict[str, str]:
    """Returns the variables that make Git's ssh use the given key and known hosts.

    With neither key nor known hosts given, the user's own ssh set-up stays in charge.
    """
    if not key_file and not access.known_hosts_file:
        return account_variables(folder)
    seconds = max(1, round(access.git_timeout.total_seconds()))
    options = ["BatchMode=yes", "StrictHostKeyChecking=yes", "ControlPath=none"]
    options += [f"ConnectTimeout={seconds}", f"ServerAliveInterval={seconds}"]
    if key_file:
        key = private_copy(key_file, "--ssh-key-file", folder)
        options += ["IdentitiesOnly=yes", f'IdentityFile="{key}"']
    if access.known_hosts_file:
        hosts = private_copy(access.known_hosts_file, "--known-hosts-file", folder)
        options += [f'UserKnownHostsFile="{hosts}"', f"GlobalKnownHostsFile={os.devnull}"]
    program = os.environ.get("GIT_SSH_COMMAND") or shlex.quote(os.environ.get("GIT_SSH", "ssh"))
    arguments = shlex.join(word for option in options for word in ("-o", option))
    return {"GIT_SSH_COMMAND": f"{program} {arguments}", **account_variables(folder)}


def account_variables(folder: Path) -> dict[str, str]:
    """Returns the variables that give this UID a passwd entry, if it has none.

    ssh and ssh-keygen die under a UID with no passwd entry, unless nss_wrapper lends them one.
    """
    try:
        pwd.getpwuid(os.getuid())
    except KeyError:
        passwd, group = folder / "passwd", folder / "group"
        passwd.write_text(f"gpu-gitops:x:{os.getuid()}:{os.getgid()}::{folder}:/bin/sh\n")
        group.write_text(f"gpu-gitops:x:{os.getgid()}:\n")
        return {
            "LD_PRELOAD": "libnss_wrapper.so",
            "NSS_WRAPPER_PASSWD": str(passwd),
            "NSS_WRAPPER_GROUP": str(group),
        }
    return {}
