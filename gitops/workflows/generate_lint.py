"""Runs the cross-object rules on what a spec renders."""

from gitops.catalog.releases import RELEASES, Version
from gitops.kube import kinds
from gitops.kube.objects import key_of
from gitops.lint import Severity, cross_check
from gitops.render.rendering import Rendering
from gitops.spec import installation, usage
from gitops.spec.findings import SpecError, SpecFinding
from gitops.spec.models.cluster import Cluster


def _releases(spec: Cluster) -> dict[str, Version]:
    """The spec knows each release that it renders for, which a channel may not tell."""
    known = (operator for operator in usage.used_operators(spec) if operator.key in RELEASES)
    return {operator.key: installation.release_of(spec, operator).version for operator in known}


def lint_rendering(rendering: Rendering) -> None:
    """Adds to the rendering's warnings, and raises SpecError for what cannot work."""
    # The overlay may stand in for an omitted object, or patch an adopted one: no fault is certain.
    is_whole = not rendering.omitted and not rendering.spec.adopted
    # The reason to omit an OperatorGroup is that the namespace has one.
    groups = [obj for obj in rendering.omitted if key_of(obj).is_a(kinds.OPERATOR_GROUP)]
    # The spec's own checks give these in the spec's words, and with the exact line.
    reported = {finding.defect for finding in rendering.findings if finding.defect}
    rendering.findings += [
        SpecFinding(
            rendering.origin(found.object),
            f"renders {found.object}, which breaks the rule {found.rule}: {found.message}",
            found.fix,
            warning=found.severity is Severity.WARNING or not is_whole,
        )
        for found in cross_check([*rendering.objects, *groups], _releases(rendering.spec))
        if found.defect not in reported
    ]
    if rendering.mistakes:
        raise SpecError(rendering.mistakes)
