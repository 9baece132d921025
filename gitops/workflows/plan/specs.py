"""What a cluster's spec adds to its plan: the topology, and whether `generated/` follows it."""

from dataclasses import dataclass
from pathlib import Path

from gitops.catalog.marks import GENERATED, OVERLAYS, SPEC_FILE
from gitops.errors import BadInputError
from gitops.kube import limits
from gitops.kube.quoting import one_line
from gitops.kube.text_files import read_text
from gitops.plan.model import Note, NoteReason
from gitops.spec.loading.layers import read_layers
from gitops.spec.loading.loader import load_spec
from gitops.workflows.plan.trees import Trees
from gitops.workflows.render.compiling import compile_cluster
from gitops.workflows.render.generated_folder import update_for

_CAUSE_LENGTH = 300


@dataclass(frozen=True)
class SpecFindings:
    topology: str = ""
    notes: tuple[Note, ...] = ()
    #: Causes of Unknown disruptions.
    doubts: tuple[str, ...] = ()


def is_unchanged(root: Path, trees: Trees, folder: Path) -> bool:
    """Whether the spec and all that it extends are as they were."""
    spec = folder / SPEC_FILE
    if not spec.is_file():
        return True
    if not trees.same_file(spec):
        return False
    try:
        content = read_text(spec, limits.SPEC_BYTES)
        # Parsing every spec of a fleet is slow. Only an escape can spell the key otherwise.
        layers = read_layers(spec, root) if "extends" in content or "\\" in content else []
    except BadInputError:
        return False
    return all(trees.same_file(root / layer.file) for layer in layers)


def _old_topology(root: Path, trees: Trees, folder: Path) -> str:
    try:
        return load_spec(
            trees.at_base(folder) / SPEC_FILE, trees.at_base(root)
        ).spec.openshift.topology
    except BadInputError:
        return ""


def inspect(root: Path, trees: Trees, folder: Path) -> SpecFindings:
    if folder.parent != root / OVERLAYS or not (folder / SPEC_FILE).is_file():
        return SpecFindings(_old_topology(root, trees, folder))
    try:
        compiled = compile_cluster(root, folder.name, trees.load_restrictor)
        topology: str = compiled.rendering.spec.openshift.topology
        if not update_for(root, compiled).is_stale:
            return SpecFindings(topology)
        fault = f"{GENERATED}/{folder.name} is stale against its spec"
    except BadInputError as error:
        topology = _old_topology(root, trees, folder)
        fault = f"the spec does not render ({one_line(str(error.problems[0]), _CAUSE_LENGTH)})"
    message = f"{fault}. The plan is of the files as they are: run `gpu-gitops render`"
    note = Note(reason=NoteReason.STALE_GENERATED, message=message)
    doubt = f"the spec changed and {GENERATED}/ does not show it, so its effect is still to come"
    return SpecFindings(topology, (note,), () if is_unchanged(root, trees, folder) else (doubt,))
