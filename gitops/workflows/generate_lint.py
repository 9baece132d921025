"""Runs the cross-object rules on what a spec renders."""

from gitops.lint import Severity, cross_check
from gitops.render.rendering import Rendering
from gitops.spec.findings import SpecError, SpecFinding

# The spec's own checks say these, with the line. They also know the operator's release.
_KNOWN_TO_THE_SPEC = (
    *("known-bad-version", "reported-bad-version", "ignored-field", "unsupported"),
    *("upgrade-not-as-stated", "kernel-argument-undone", "no-iommu", "no-device-plugin"),
)


def lint_rendering(rendering: Rendering) -> None:
    """Adds to the rendering's warnings, and raises SpecError for what cannot work."""
    omitted = rendering.keys - rendering.manifests.keys()
    # The overlay may stand in for an omitted object, or patch an adopted one: no fault is certain.
    is_whole = not omitted and not rendering.spec.adopted
    # The reason to omit an OperatorGroup is that the namespace has one.
    has_groups = any(key.startswith("OperatorGroup/") for key in omitted)
    skipped = (*_KNOWN_TO_THE_SPEC, "no-operator-group") if has_groups else _KNOWN_TO_THE_SPEC
    rendering.findings += [
        SpecFinding(
            rendering.origin(found.object),
            f"renders {found.object}, which breaks the rule {found.rule}: {found.message}",
            found.fix,
            warning=found.severity is Severity.WARNING or not is_whole,
        )
        for found in cross_check(rendering.objects)
        if found.rule not in skipped
    ]
    if rendering.mistakes:
        raise SpecError(rendering.mistakes)
