"""Runs the real Kustomize, for a kustomization that does more than list resources."""

import os
import shutil
import subprocess
from pathlib import Path

from gitops.errors import BadInputError, Problem
from gitops.kube import limits
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.quoting import one_line
from gitops.kube.text_files import read_text
from gitops.sources.work_folder import WorkFolder

TIMEOUT_SECONDS = 60.0
# None of them runs a plugin or Helm unless a flag says so.
_TOOLS = (("kustomize", "build"), ("kubectl", "kustomize"), ("oc", "kustomize"))
# Remote bases are refused before this. Should one get through, Git may use no protocol.
_NO_NETWORK = {"GIT_ALLOW_PROTOCOL": "none", "GIT_TERMINAL_PROMPT": "0"}
_MESSAGE_LENGTH = 800
_FLAGS = {
    LoadRestrictor.ROOT_ONLY: "--load-restrictor=LoadRestrictionsRootOnly",
    LoadRestrictor.NONE: "--load-restrictor=LoadRestrictionsNone",
}


def _cause(stderr: bytes, folder: Path) -> str:
    lines = stderr.decode(errors="replace").splitlines()
    cause = " ".join(line for line in lines if not line.startswith("# Warning"))
    # The folder may be a temporary checkout, whose name would make each message a new one.
    return one_line(cause.replace(str(folder), ".").removeprefix("Error: "), _MESSAGE_LENGTH)


def run(folder: Path, file: str, restrictor: LoadRestrictor, reason: str) -> str:
    """Returns the built YAML. Errors name the kustomization `file`, and the `reason` to run."""
    found = ((path, verb) for name, verb in _TOOLS if (path := shutil.which(name)))
    if (command := next(found, None)) is None:
        hint = "install kustomize, kubectl or oc, or pass the built output"
        raise BadInputError(
            Problem(f"needs Kustomize, which is not on the PATH, for {reason}", file, hint=hint)
        )
    tool = " ".join((Path(command[0]).name, command[1]))
    with WorkFolder() as work, (work.path / "built").open("wb") as built:
        try:
            ended = subprocess.run(
                [*command, _FLAGS[restrictor], folder],
                stdin=subprocess.DEVNULL,
                stdout=built,
                stderr=subprocess.PIPE,
                env=os.environ | _NO_NETWORK,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired as error:
            message = f"{tool} did not end within {TIMEOUT_SECONDS:g} s"
            raise BadInputError(Problem(message, file)) from error
        except OSError as error:
            raise BadInputError(Problem(f"{tool} cannot run: {error.strerror}", file)) from error
        if ended.returncode:
            raise BadInputError(Problem(f"{tool} failed: {_cause(ended.stderr, folder)}", file))
        return read_text(Path(built.name), limits.MANIFEST_BYTES, f"the build of {file}")
