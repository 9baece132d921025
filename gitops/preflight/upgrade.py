"""One upgrade of one cluster: what the rules read, and where they put what they find."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from gitops.catalog import releases
from gitops.catalog.channels import release_named
from gitops.catalog.releases import Version, dotted
from gitops.kube import kinds
from gitops.kube.fields import Obj, text
from gitops.kube.kinds import Kind
from gitops.kube.objects import key_of
from gitops.kube.quoting import publishable
from gitops.kube.snapshot import Snapshot
from gitops.preflight.model import Outcome, PreflightFinding, Topic
from gitops.stack.components import Stack

_ARCHITECTURES = ("x86_64", "aarch64")


class Edit(NamedTuple):
    manifest: Obj
    path: tuple[str, ...]
    value: Any


@dataclass(frozen=True)
class Task:
    """Something that is done, or that happens by itself, between two upgrades."""

    action: str
    #: The release that the cluster runs meanwhile. None is before anything else.
    on: Version | None = None
    #: What it comes to in the manifests, for the plan to forecast.
    edits: Sequence[Edit] = ()
    #: What the manifests are taken to say before, where they do not say what runs.
    assumed: Sequence[Edit] = ()
    #: For a task with no edits: whether it can reboot nodes or reload drivers.
    may_disrupt: bool = False


@dataclass
class Upgrade:
    stack: Stack
    snapshot: Snapshot | None
    #: Versions as they were given, perhaps with a patch number. The first may be unknown.
    from_version: str
    to_version: str
    #: The target's kernel, where the user has looked it up.
    kernel: str = ""
    findings: list[PreflightFinding] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)

    @cached_property
    def start(self) -> Version | None:
        return release_named(self.from_version)

    @cached_property
    def target(self) -> Version:
        named = release_named(self.to_version)
        assert named
        return named

    @cached_property
    def stops(self) -> list[Version]:
        """Each minor version that the cluster goes to. OpenShift skips none."""
        if not self.start or self.start[0] != self.target[0]:
            return [self.target]
        return [(self.target[0], n) for n in range(self.start[1] + 1, self.target[1])] + [
            self.target
        ]

    def before(self, stop: Version) -> Version | None:
        index = self.stops.index(stop)
        return self.stops[index - 1] if index else self.start

    @property
    def is_charted(self) -> bool:
        """Whether the catalogue knows the target."""
        return releases.OLDEST_OPENSHIFT <= self.target <= releases.NEWEST_OPENSHIFT

    @property
    def keeps_rhel(self) -> bool:
        """Whether it is known that the nodes stay on their release of RHEL."""
        start = self.start if self.start and self.start >= releases.OLDEST_OPENSHIFT else None
        return bool(
            self.is_charted and start and releases.rhel_of(start) == releases.rhel_of(self.target)
        )

    def live(self, kind: Kind) -> list[Obj]:
        return self.snapshot.known(kind) if self.snapshot else []

    @cached_property
    def running_kernels(self) -> list[str]:
        found = {
            text(node, "status", "nodeInfo", "kernelVersion") for node in self.live(kinds.NODE)
        }
        return sorted(found - {""})

    @property
    def keeps_kernel(self) -> bool:
        return self.running_kernels == [self.kernel]

    @cached_property
    def likely_kernels(self) -> list[str]:
        """The target's kernel, or else names of its form. Empty where not even that is known."""
        if self.kernel or not self.is_charted:
            return [self.kernel] if self.kernel else []
        running = [kernel.partition(".el")[2].partition(".")[2] for kernel in self.running_kernels]
        endings = sorted(set(filter(None, running))) or _ARCHITECTURES
        return [releases.kernel_of(self.target, "999.1", ending) for ending in endings]

    @property
    def kernel_name(self) -> str:
        if self.kernel or not self.is_charted:
            return self.kernel or f"the kernel of OpenShift {dotted(self.target)}"
        return releases.kernel_of(self.target, "*", "*")

    def find(
        self,
        topic: Topic,
        subject: str | Obj,
        outcome: Outcome,
        message: str,
        next_step: str = "",
        *,
        is_vital: bool = False,
    ) -> None:
        """`is_vital` puts an unknown in the way."""
        self.findings.append(
            PreflightFinding(
                topic=topic,
                subject=subject if isinstance(subject, str) else str(key_of(subject)),
                outcome=outcome,
                message=publishable(message),
                next=next_step,
                in_the_way=is_vital or outcome is Outcome.BLOCKED,
            )
        )

    def block(self, topic: Topic, subject: str | Obj, message: str, task: Task) -> None:
        self.find(topic, subject, Outcome.BLOCKED, message, task.action)
        self.tasks.append(task)
