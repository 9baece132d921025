"""The rules by which NFD labels nodes, from a NodeFeatureRule or from its worker's config."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from gitops.catalog import channels, charts, nfd, operators
from gitops.catalog.releases import Version, dotted
from gitops.kube import kinds
from gitops.kube.fields import Obj, dig, items, mapping, text
from gitops.kube.objects import key_of
from gitops.kube.yaml.reader import FieldPath
from gitops.stack.charts import is_worker_config
from gitops.stack.components import Component
from gitops.stack.embedded import embedded
from gitops.stack.pod_settings import parse_image

#: OpenShift's NFD has an API group of its own.
RULE_KINDS = (kinds.NODE_FEATURE_RULE, kinds.UPSTREAM_NODE_FEATURE_RULE)
WORKER_CONFIG = ("spec", "workerConfig", "configData")
OPERAND_IMAGE = ("spec", "operand", "image")
DEFAULT_LABEL_FIELDS = ["class", "vendor"]
_DEFAULT_CLASSES = ["03", "0b40", "12"]


@dataclass(frozen=True)
class LabelRule:
    manifest: Obj
    path: FieldPath
    labels: dict[str, str]
    #: Whether it may give labels that only its template knows.
    is_templated: bool
    #: What it wants of a PCI device, by attribute.
    pci_values: dict[str, list[str]]
    #: The rule as it is written.
    source: Obj

    @cached_property
    def alternatives(self) -> list[list[Obj]]:
        """It matches a node that meets every term of any one of these."""
        common = items(self.source, "matchFeatures")
        options = [items(option, "matchFeatures") for option in items(self.source, "matchAny")]
        return [common + option for option in options or [[]]]

    @property
    def only_on(self) -> list[str] | None:
        """The only nodes that it can match, if each alternative lists some by name."""
        listed = [
            [
                name
                for term in terms
                if term.get("feature") == nfd.NAME_FEATURE
                for name in wanted_values(mapping(term, "matchExpressions").get("nodename"))
            ]
            for terms in self.alternatives
        ]
        return [name for names in listed for name in names] if all(listed) else None


def config_path(obj: Obj) -> tuple[str, ...]:
    """Where the worker's config is: in the operator's object, or in a Helm chart's ConfigMap."""
    return ("data", charts.NFD_WORKER_KEY) if is_worker_config(obj) else WORKER_CONFIG


def configures_worker(obj: Obj) -> bool:
    return key_of(obj).is_a(kinds.NODE_FEATURE_DISCOVERY) or is_worker_config(obj)


def worker_config(discovery: Obj) -> Obj:
    """Nobody may change the result: several rules, and all clusters of a fleet, share it."""
    return _parsed(text(discovery, *config_path(discovery)))


@lru_cache(maxsize=16)
def _parsed(content: str) -> Obj:
    return embedded({WORKER_CONFIG[-1]: content}, WORKER_CONFIG[-1])


class Worker:
    """What the worker's own PCI source labels."""

    def __init__(self, discovery: Obj) -> None:
        self._config = worker_config(discovery)
        self.fields = self._list("sources", "pci", "deviceLabelFields") or DEFAULT_LABEL_FIELDS
        self._classes = self._list("sources", "pci", "deviceClassWhitelist") or _DEFAULT_CLASSES
        self.is_on = self.labels_by("pci")

    def labels_by(self, source: str) -> bool:
        sources = self._list("core", "labelSources") or ["all"]
        return f"-{source}" not in sources and not {"all", source}.isdisjoint(sources)

    def _list(self, *path: str) -> list[str]:
        values = dig(self._config, *path)
        return [str(value) for value in values] if isinstance(values, list) else []

    def covers(self, *classes: str) -> bool:
        return any(name.startswith(tuple(self._classes)) for name in classes)

    def shortfall(self, fields: list[list[str]], classes: tuple[str, ...]) -> str:
        if not self.is_on:
            return "the pci source is off"
        if sorted(self.fields) not in fields:
            return f"deviceLabelFields is [{', '.join(self.fields)}]"
        return (
            "" if self.covers(*classes) else f"deviceClassWhitelist lacks {' and '.join(classes)}"
        )


def pinned_image_defect(discovery: Obj, openshift: Version | None) -> str:
    """Why the operands' image is not the one that goes with the operator. Empty if it may be."""
    image = text(discovery, *OPERAND_IMAGE)
    tag = parse_image(image).version
    if not image or ":" in tag:
        return ""
    if tag in ("", "latest"):
        return f"operand.image is pinned to {image}, which does not follow OpenShift's version"
    release = channels.release_named(tag) if re.match(r"v?4\.\d", tag) else None
    if release and openshift and release != openshift:
        return f"operand.image is pinned to {image}, and OpenShift is {dotted(openshift)}"
    return ""


def read_label_rules(obj: Obj) -> list[LabelRule]:
    if configures_worker(obj):
        custom = items(worker_config(obj), "sources", "custom")
        return [_read(obj, rule, config_path(obj)) for rule in custom]
    return [
        _read(obj, rule, ("spec", "rules", i)) for i, rule in enumerate(items(obj, "spec", "rules"))
    ]


def _read(manifest: Obj, rule: Obj, path: FieldPath) -> LabelRule:
    pci_values: dict[str, list[str]] = {}
    for matcher in (rule, *items(rule, "matchAny")):
        for term in items(matcher, "matchFeatures"):
            if term.get("feature") == nfd.PCI_FEATURE:
                for attribute, expression in mapping(term, "matchExpressions").items():
                    pci_values.setdefault(attribute, []).extend(wanted_values(expression))
    labels = {
        key if "/" in key else nfd.LABEL_PREFIX + key: str(value)
        for key, value in mapping(rule, "labels").items()
    }
    return LabelRule(manifest, path, labels, "labelsTemplate" in rule, pci_values, rule)


def wanted_values(expression: object) -> list[str]:
    """A worker's config may give a bare value or list in place of an `In` expression."""
    if isinstance(expression, dict):
        expression = expression.get("value") if expression.get("op") == "In" else None
    values = expression if isinstance(expression, list) else [expression]
    return [str(value) for value in values if value is not None]


COMPONENT = Component(
    operator=operators.NFD,
    deployment="nfd-controller-manager",
    kinds=(kinds.NODE_FEATURE_DISCOVERY, *RULE_KINDS),
    finalized_kinds=(kinds.NODE_FEATURE_DISCOVERY,),
    operator_namespace_kinds=(kinds.NODE_FEATURE_DISCOVERY,),
    singletons=(kinds.NODE_FEATURE_DISCOVERY,),
)
