"""Runs every rule that needs no schema."""

from collections.abc import Iterable, Mapping
from contextlib import suppress

from gitops.catalog.releases import Version
from gitops.contracts.reasons import symptoms
from gitops.kube.fields import MalformedError, Obj
from gitops.kube.objects import Key
from gitops.kube.paths import dotted_path
from gitops.lint import rules
from gitops.lint.findings import MALFORMED, MISSPELT_KIND, RULES, SCHEMA, Finding, Severity
from gitops.lint.manifest_set import CHECKS, ManifestSet
from gitops.lint.rules.shared import PCI_ID_FORM
from gitops.stack.misspelt_kinds import meant_kind
from gitops.stack.mistakes import Mistake

# These say more exactly why an object cannot be read.
_EXPLANATIONS = (rules.scalars.NUMBER_FOR_TEXT.name, rules.ignition.BAD_IGNITION.name)
# How a document shows that an operand cannot parse.
_UNREADABLE = symptoms.POD_FAILS.at("Plugin", "Mig", "Partition") | symptoms.LAYOUT_FAILS


def cross_check(
    objects: Iterable[Obj], releases: Mapping[str, Version] | None = None
) -> list[Finding]:
    """Takes the objects of one cluster, or any part of them. Findings come in order of object.

    `releases` are the operators' own, by key, where the caller knows more than their channels tell.
    """
    manifests = ManifestSet(objects, releases or {})
    return [finding for key in sorted(manifests.by_key) for finding in _check(key, manifests)]


def mistakes(objects: Iterable[Obj]) -> list[Mistake]:
    """The findings that can break a link of a verdict, errors first."""
    manifests, found = ManifestSet(objects, {}), []
    for key, obj in sorted(manifests.by_key.items()):
        if unreadable := manifests.unreadable.get(key):
            found.append(Mistake(MALFORMED.name, key, "", unreadable, MALFORMED.fix, _UNREADABLE))
        for check in CHECKS.get((key.group, key.kind), ()):
            with suppress(MalformedError):
                for fault in check.test(obj, manifests) if check.symptom else ():
                    field, fix = dotted_path(fault.path), fault.fix or check.rule.fix
                    assert check.symptom
                    found.append(
                        Mistake(
                            check.rule.name,
                            key,
                            field,
                            fault.message,
                            fix,
                            check.symptom,
                            fault.about,
                        )
                    )
    return sorted(found, key=lambda mistake: RULES[mistake.rule].severity is Severity.WARNING)


def merge(across: list[Finding], by_schema: list[Finding]) -> list[Finding]:
    """A value of the wrong type is found by both, and is reported once, by the more exact."""
    explained = {(f.object, f.path) for f in across if f.rule in _EXPLANATIONS}
    by_schema = [
        f for f in by_schema if f.rule != SCHEMA.name or (f.object, f.path) not in explained
    ]
    refused = {finding.object for finding in by_schema if finding.rule == SCHEMA.name}
    return [f for f in across if f.rule != MALFORMED.name or f.object not in refused] + by_schema


def _check(key: Key, manifests: ManifestSet) -> list[Finding]:
    found, unreadable = [], manifests.unreadable.get(key)
    if meant := meant_kind(key.group, key.kind):
        field, fix = (
            ("kind", meant.name) if key.group == meant.group else ("apiVersion", meant.api_version)
        )
        message = f"no server has this kind, which is nearly {meant.name} of {meant.api_version}"
        found.append(MISSPELT_KIND.finding(key, message, (field,), f"Write {fix}"))
    for check in CHECKS.get((key.group, key.kind), ()):
        try:
            for fault in check.test(manifests.by_key[key], manifests):
                found.append(
                    check.rule.finding(key, fault.message, fault.path, fault.fix, fault.defect)
                )
        except MalformedError as error:
            unreadable = unreadable or str(error)
    if unreadable and not any(finding.rule in _EXPLANATIONS for finding in found):
        found.append(MALFORMED.finding(key, unreadable))
    if any(finding.rule == rules.scalars.NUMBER_FOR_TEXT.name for finding in found):
        # `74e1` reads as 740, and the quotes are all that it lacks.
        found = [finding for finding in found if finding.rule != PCI_ID_FORM.name]
    return list(dict.fromkeys(found))
