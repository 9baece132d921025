"""What `init` prints when it is done."""

from collections.abc import Iterator

from gitops.catalog.marks import GENERATED, OVERLAYS, SPEC_FILE
from gitops.kube.quoting import counted
from gitops.onboard.init import Initialised
from gitops.render.delivery.ci import SETUP


def init_text(done: Initialised) -> str:
    spec, generated = f"{OVERLAYS}/{done.name}/{SPEC_FILE}", f"{GENERATED}/{done.name}/"
    rendered = sum(path.startswith(generated) for path in done.written)
    steps = [
        f"Settle {counted(done.open_points, 'TODO comment')} in {spec}."
        if done.open_points
        else f"Read {spec}.",
        "Run `gpu-gitops render`, and commit.",
        *([SETUP] if done.ci_path in done.written else []),
        f"Have Argo CD or Flux sync {OVERLAYS}/{done.name}.",
        f"Run `gpu-gitops check {OVERLAYS}/{done.name}`.",
    ]
    kept = done.ci_path and done.ci_path not in done.written
    return "\n".join(
        [
            *(f"wrote {path}" for path in done.written if not path.startswith(generated)),
            f"wrote {generated} ({counted(rendered, 'file')})",
            *([f"kept {done.ci_path} as it is"] if kept else []),
            "",
            "Next:",
            *(f"  {number}. {step}" for number, step in enumerate(steps, 1)),
        ]
    )


def init_warnings(done: Initialised) -> Iterator[str]:
    yield from map(str, done.warnings)
    if done.is_running:
        yield (
            "this cluster runs a GPU stack already, and syncing a new spec may reboot nodes and "
            "reload drivers. To keep it as it is, run `gpu-gitops import` on its manifests instead"
        )
