"""Works out the change of files that accepts some drift, and proves it. Nothing is written."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from gitops.accept.choosing import Choice, Rules, choose
from gitops.accept.goal import Field, rewritten
from gitops.accept.model import Acceptance, Taken, Why
from gitops.contracts.verdict import Drift
from gitops.drift import DriftReport, privacy
from gitops.drift.managers import is_syncer
from gitops.drift.modified import modified_fields
from gitops.drift.paths import is_under
from gitops.errors import BadInputError, Problem
from gitops.kube.load_restrictor import LoadRestrictor
from gitops.kube.objects import Key
from gitops.kube.paths import path_of
from gitops.kube.quoting import one_line
from gitops.plan import plan
from gitops.plan.model import Action, ClusterPlan, Disruption
from gitops.sources.work_folder import WorkFolder
from gitops.stack.desired import Desired
from gitops.workflows.accept.draft import Draft
from gitops.workflows.accept.inputs import Inputs
from gitops.workflows.accept.into_files import write_into_files
from gitops.workflows.accept.into_patches import write_into_patches
from gitops.workflows.accept.into_spec import write_into_spec
from gitops.workflows.render.compiling import compile_cluster
from gitops.workflows.render.generated_folder import update_for


def require_rendered(inputs: Inputs, restrictor: LoadRestrictor) -> None:
    """Raises if a spec has edits that are not rendered, which would pass for accepted drift."""
    for spec in inputs.specs:
        if update_for(spec.root, compile_cluster(spec.root, spec.name, restrictor)).is_stale:
            hint = "run `gpu-gitops render` first"
            place = inputs.name(spec.generated)
            raise BadInputError(Problem("is stale against its spec", place, hint=hint))


def require_same_cluster(desired: Desired, report: DriftReport) -> None:
    """Raises where the cluster says that it is another one, whose settings are no drift."""
    name = desired.name
    with suppress(BadInputError):
        name = Desired(report.live.values(), name).name
    if name != desired.name:
        message = f"the cluster that was read is {one_line(name, 80)}, and not {desired.name}"
        raise BadInputError(Problem(message, hint="choose the right --kubeconfig or --context"))


def work_out(
    inputs: Inputs,
    desired: Desired,
    report: DriftReport,
    rules: Rules,
    restrictor: LoadRestrictor,
    name: str,
    tell: Callable[[str], None] = lambda _: None,
) -> Acceptance:
    """An object whose drift cannot be removed is left whole, and the others are still taken."""
    choice = choose(desired, report, rules)
    if choice.wanted:
        inputs.look_for_others()
    while choice.wanted:
        with WorkFolder() as work:
            draft = Draft(work.path, inputs, restrictor, choice.wanted, choice.live)
            advice = _edit(draft, tell)
        if not (failed := list(_failures(draft, choice))):
            tell("Planning what the edits set off")
            found = _acceptance(name, draft, choice, advice)
            return replace(found, left=choice.left, not_checked=report.not_checked)
        for key, drift in failed:
            cause = draft.faults.get(
                key, "it is in a shared file, and there is no overlay to patch"
            )
            choice.give_up(key, Why.NO_PLACE, drift, cause)
    return Acceptance(name, left=choice.left, not_checked=report.not_checked)


def _edit(draft: Draft, tell: Callable[[str], None]) -> dict[Field, str]:
    advice: dict[Field, str] = {}
    for spec in filter(draft.inputs.is_editable, draft.inputs.specs):
        advice |= write_into_spec(
            draft, spec, lambda f: tell(f"Looking in the spec for {_name(f)}")
        )
    if draft.gaps:
        tell("Trying the files that hold the fields")
        write_into_files(draft)
    if draft.gaps:
        tell("Trying patches")
        write_into_patches(draft)
    return advice


def _name(field: Field) -> str:
    return f"{path_of(field.steps)} of {field.key}"


def _failures(draft: Draft, choice: Choice) -> Iterator[tuple[Key, Drift]]:
    """The objects that are not as wanted, or that would still be reported as drifted."""
    open_fields = draft.open_fields
    for key, drift in choice.drift.items():
        now, meant = (
            {change.steps for change, _ in modified_fields(manifest, choice.live[key]).changes}
            for manifest in (draft.built[key], choice.wanted[key])
        )
        unmet = [path_of(field.steps) for field in open_fields if field.key == key]
        if unmet or now - meant:
            fields = [f for f in drift.fields if any(is_under(f.path, path) for path in unmet)]
            yield key, drift.model_copy(update={"fields": fields or drift.fields})


def _acceptance(name: str, draft: Draft, choice: Choice, advice: dict[Field, str]) -> Acceptance:
    places: dict[Key, dict[str, None]] = {key: {} for key in choice.drift}
    for field, found in draft.places.items():
        places[field.key] |= dict.fromkeys(found)
    taken = [Taken(drift, list(places[key])) for key, drift in choice.drift.items()]
    warnings = [*_warnings(draft, choice), *(f"{_name(f)}: {text}" for f, text in advice.items())]
    return Acceptance(name, taken, [], draft.changes(), _plan(name, draft), warnings)


def _plan(name: str, draft: Draft) -> ClusterPlan:
    specs = (compiled.rendering.spec for compiled in draft.compiled.values())
    topology = next((spec.openshift.topology for spec in specs), "")
    try:
        return plan(draft.first_built.values(), draft.built.values(), name, topology=topology)
    except BadInputError as error:
        cause = f"the plan cannot read the manifests: {error.problems[0]}"
        return ClusterPlan(name=name, disruptions=[Disruption(action=Action.UNKNOWN, cause=cause)])


def _warnings(draft: Draft, choice: Choice) -> Iterator[str]:
    for field in draft.places:
        if rewritten(field, draft.built[field.key], choice.wanted[field.key]):
            yield (
                f"{_name(field)}: Git has another order or layout than the cluster. The next sync "
                "rewrites it, and pods that use it may restart"
            )
    for key, drift in choice.drift.items():
        for each in drift.fields:
            if is_syncer(each.manager):
                yield f"{each.path} of {key}: {each.manager} set this, so Git may be ahead"
            if privacy.is_private(drift, each):
                yield f"{each.path} of {key}: make sure that this holds no secret before you commit"
    for spec, compiled in draft.compiled.items():
        known = {warning.message for warning in draft.first_compiled[spec].warnings}
        yield from (str(warning) for warning in compiled.warnings if warning.message not in known)
