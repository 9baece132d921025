"""What a new kernel means for each driver and module: a build, another image, or a failure."""

from gitops.preflight.drivers import amd, kmm, nvidia, rdma
from gitops.preflight.model import Outcome, Topic
from gitops.preflight.upgrade import Upgrade

#: Each has `COMPONENT`, and `check(upgrade: Upgrade) -> None`.
_RULES = (amd, nvidia, rdma, kmm)


def check(upgrade: Upgrade) -> None:
    stack = upgrade.stack
    for rules in _RULES:
        rules.check(upgrade)
    covered = [id(p) for rules in _RULES for p in stack.of_component(rules.COMPONENT)]
    for placement in stack.placements:
        if placement.loads(stack) and id(placement) not in covered:
            message = "no rule says how its driver gets onto a new kernel"
            upgrade.find(Topic.DRIVER, placement.manifest, Outcome.UNKNOWN, message)
