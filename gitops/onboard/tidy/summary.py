"""What `tidy` prints when it is done."""

from collections.abc import Iterator

from gitops.kube.quoting import counted
from gitops.onboard.tidy import StepReport, Tidied
from gitops.report.terminal import prose


def _step(step: StepReport) -> Iterator[str]:
    lines = [
        f"{name}: {line}" if name else line
        for name, said in step.said.items()
        for line in (*said.done, *said.left)
    ]
    yield step.title if lines else f"{step.title}: {step.skipped or 'nothing to do'}"
    for line in lines:
        yield from prose(line, 2, 2)


def tidy_text(done: Tidied) -> str:
    before, after = done.lines
    clusters = counted(len(done.names), "cluster")
    outcome = f"Nothing was changed: {counted(after, 'line')} to maintain for {clusters}."
    if done.changed:
        outcome = (
            f"Lines to maintain for {clusters}: {before} before, {after} now.\n"
            "The plan shows no disruption: nothing reboots, drains or restarts."
        )
    return "\n".join([*(line for step in done.steps for line in _step(step)), "", outcome])
