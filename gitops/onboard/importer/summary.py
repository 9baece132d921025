"""What `import` prints when it is done."""

from collections.abc import Iterator

from gitops.catalog import marks
from gitops.catalog.marks import OVERLAYS, SPEC_FILE
from gitops.kube import kinds
from gitops.kube.fields import Obj
from gitops.kube.objects import key_of, name_of
from gitops.kube.quoting import counted, one_line
from gitops.kube.yaml.writer import write_yaml
from gitops.onboard.importer import Imported
from gitops.onboard.importer.overlay import PATCHES, RESOURCES
from gitops.report.lint import place, statement

_HANDOVER = """\
Hand over in this order, so that nothing is deleted and no node reboots:
  1. Turn pruning off on the old application, and stop it from syncing.
       Argo CD: argocd app set OLD --sync-policy none
       Flux:    oc -n flux-system patch kustomization OLD --type merge \\
                  -p '{{"spec": {{"prune": false, "suspend": true}}}}'
  2. Commit, sync a new application from {overlay} with pruning off, and confirm:
       gpu-gitops check {overlay}
  3. Remove the old application, and leave its objects.
       Argo CD: argocd app delete OLD --cascade=false
       Flux:    flux delete kustomization OLD"""
# The Special Resource Operator was retired for Kernel Module Management.
_RETIRED_KIND = "SpecialResource"
_SERVER_FIELDS = ("uid", "resourceVersion", "managedFields")


def _lines(*texts: str) -> str:
    return counted(sum(text.count("\n") for text in texts), "line")


def _shares(done: Imported) -> Iterator[tuple[int, str]]:
    def size(folder: str) -> str:
        return _lines(*(t for path, t in done.overlay.items() if path.startswith(f"{folder}/")))

    home, patched = f"{OVERLAYS}/{done.name}", sum(pair.needs_patch for pair in done.match.pairs)
    spec = _lines(done.overlay[SPEC_FILE])
    yield len(done.match.pairs) - patched, f"from the spec alone: {home}/{SPEC_FILE}, {spec}"
    if patched:
        yield patched, f"from the spec and a patch: {home}/{PATCHES}/, {size(PATCHES)}"
    if carried := len(done.match.carried):
        yield carried, f"carried as they are: {home}/{RESOURCES}/, {size(RESOURCES)}"
    if done.left:
        yield len(done.left), "left where they are, as no part of the GPU stack:"


def _left(done: Imported) -> Iterator[str]:
    for key in sorted(str(key_of(manifest.obj)) for manifest in done.left):
        yield f"{'':>9}{one_line(key, 600)}"


def import_text(done: Imported) -> str:
    given = _lines(write_yaml(*(manifest.obj for manifest in done.taken)))
    plan = "The plan is empty: nothing reboots, drains or restarts."
    lines = [
        f"Imported {counted(len(done.taken), 'object')} ({given}) as cluster {done.name}.",
        *(f"{n:>5}  {where}" for n, where in _shares(done)),
        *_left(done),
        "",
        "Proved by a build: the overlay gives the same objects, field for field. It adds only",
        f"the expectations, their namespace, and our labels and annotations. {plan}",
        "",
    ]
    if done.findings:
        lines.append("Lint finds this in the input. It was imported unchanged:")
        for found in done.findings:
            lines.append(f"  {place(found)}: {found.severity} [{found.rule}] {statement(found)}")
            lines.append(f"    Fix: {found.fix}")
        lines.append("")
    return "\n".join([*lines, _HANDOVER.format(overlay=f"{OVERLAYS}/{done.name}")])


def _cautions(obj: Obj, home: str | None) -> Iterator[str]:
    """What the user should know of one object.

    `home` is the overlay, or None for an object that was left where it is.
    """
    if obj["kind"] == _RETIRED_KIND:
        yield (
            "is for the Special Resource Operator, which OpenShift no longer has. Build and load "
            "its module with `kernelModules:` in a node group (gpu-gitops explain kernelModules)"
        )
    if home and key_of(obj).is_a(kinds.SECRET):
        yield f"is copied with its data to {home}/{RESOURCES}/. Seal or remove it before you commit"
    if home and (exported := [field for field in _SERVER_FIELDS if field in obj["metadata"]]):
        yield f"keeps {', '.join(exported)}, which a server set and Git should not hold"


def import_warnings(done: Imported) -> Iterator[str]:
    for manifests, home in ((done.taken, f"{OVERLAYS}/{done.name}"), (done.left, None)):
        for manifest in manifests:
            for caution in _cautions(manifest.obj, home):
                yield one_line(str(manifest.problem(f"{key_of(manifest.obj)} {caution}")))
    if any(
        p.needs_patch and name_of(p.wanted) == marks.EXPECTATIONS_NAME for p in done.match.pairs
    ):
        yield "the input's own expectations stay in force, as a patch over those of the spec"
    if done.left:
        yield "in step 3 keep the old application, and take only the imported objects out of it"
