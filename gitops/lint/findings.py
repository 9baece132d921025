"""A rule, what it finds, and the table of all rules."""

from dataclasses import dataclass
from enum import StrEnum

from gitops.kube.objects import Key
from gitops.kube.quoting import one_line
from gitops.kube.yaml.reader import FieldPath

MESSAGE_LENGTH = 400


class Severity(StrEnum):
    ERROR = "error"
    #: Wrong unless something outside these manifests makes it right.
    WARNING = "warning"


@dataclass(frozen=True)
class Finding:
    rule: str
    severity: Severity
    message: str
    fix: str
    object: Key
    path: FieldPath = ()
    #: Filled in by whoever read the files.
    file: str = ""
    line: int | None = None
    #: What a predicate that the spec's checks use too has found. Empty for any other finding.
    defect: str = ""


@dataclass(frozen=True)
class Report:
    findings: list[Finding]
    objects: int
    #: More than one where the paths hold several clusters, each checked alone.
    clusters: int
    #: The custom kinds for which no schema was at hand.
    not_validated: list[str]


@dataclass(frozen=True)
class Rule:
    name: str
    severity: Severity
    meaning: str
    fix: str

    def finding(
        self, key: Key, message: str, path: FieldPath = (), fix: str = "", defect: str = ""
    ) -> Finding:
        message, fix = (one_line(words, MESSAGE_LENGTH) for words in (message, fix or self.fix))
        return Finding(self.name, self.severity, message, fix, key, path, defect=defect)


RULES: dict[str, Rule] = {}


def _register(rule: Rule) -> Rule:
    if rule.name in RULES:
        raise ValueError(f"rule {rule.name} is registered twice")
    RULES[rule.name] = rule
    return rule


def error(name: str, meaning: str, fix: str) -> Rule:
    return _register(Rule(name, Severity.ERROR, meaning, fix))


def warning(name: str, meaning: str, fix: str) -> Rule:
    return _register(Rule(name, Severity.WARNING, meaning, fix))


SCHEMA = error(
    "schema",
    "The CRD refuses a value, misses a required field, or does not serve the version.",
    "Change it to what the CRD allows",
)
UNKNOWN_FIELD = error(
    "unknown-field",
    "A field that the CRD does not have. The API server drops it or refuses the object.",
    "Remove the field",
)
MISSPELT_KIND = error(
    "misspelt-kind",
    "A kind or API group that is nearly one of the GPU stack's, so that the object never applies.",
    "Correct it",
)
MALFORMED = error(
    "malformed",
    "A field of the wrong type, or embedded JSON or YAML that does not parse.",
    "Correct the field",
)
