"""What is wrong or risky in a spec, tied to a field so that a file and line can be found."""

import re
from dataclasses import dataclass

from gitops.errors import BadInputError, Problem
from gitops.kube.paths import dotted_path
from gitops.kube.quoting import one_line
from gitops.kube.yaml.reader import FieldPath

# Messages quote values, and a refused URL may hold a password.
_CREDENTIALS = re.compile(r"(?<=://)\S*@")


@dataclass(frozen=True)
class SpecFinding:
    path: FieldPath
    message: str
    hint: str = ""
    #: A warning still renders.
    warning: bool = False
    #: What a predicate that lint uses too has found, so that it is reported once.
    defect: str = ""

    def problem(self, file: str = "", line: int | None = None) -> Problem:
        field = one_line(dotted_path(self.path), 200)
        cause = one_line(_CREDENTIALS.sub("", self.message), 400)
        return Problem(f"{field}: {cause}" if field else cause, file, line, one_line(self.hint))


def warning(path: FieldPath, message: str, hint: str = "", defect: str = "") -> SpecFinding:
    return SpecFinding(path, message, hint, True, defect)


def in_group(name: str, *path: str | int) -> FieldPath:
    return ("nodeGroups", name, *path)


class SpecError(BadInputError):
    """A spec that cannot work. Whoever read it from a file can add the lines."""

    def __init__(self, findings: list[SpecFinding]) -> None:
        self.findings = findings
        super().__init__(*(finding.problem() for finding in findings))
