"""Next steps are written for `oc`. A cluster that is no OpenShift gets them for `kubectl`."""

import re
from typing import TypeVar

from gitops.contracts.verdict import Check, Notice, Verdict

_T = TypeVar("_T", Check, Notice)
_ON_THE_NODE = "kubectl debug node/{} -it --profile=sysadmin --image=busybox -- chroot /host"
_SPELLINGS = (
    (r"debug node/(\S+) -- chroot /host", _ON_THE_NODE.format(r"\1")),
    (r"adm node-logs (\S+) -u crio", _ON_THE_NODE.format(r"\1") + " journalctl -u kubelet"),
    (r"(-n \S+) get builds(?:,pods)?", r"kubectl \1 get pods"),
    (r"image info ", "skopeo inspect docker://"),
    (r"(?:adm )?(?=-n |[a-z])", "kubectl "),
)


def _respelt(entry: _T) -> _T:
    step = entry.next
    for pattern, replacement in _SPELLINGS if "oc " in step else ():
        step = re.sub(rf"(?<![^\s`(])oc {pattern}", replacement, step)
    message = entry.message.replace("To upgrade: oc ", "To upgrade: kubectl ")
    is_same = (step, message) == (entry.next, entry.message)
    return entry if is_same else entry.model_copy(update={"next": step, "message": message})


def for_kubectl(verdict: Verdict) -> Verdict:
    nodes = [n.model_copy(update={"checks": list(map(_respelt, n.checks))}) for n in verdict.nodes]
    checks, warnings = list(map(_respelt, verdict.checks)), list(map(_respelt, verdict.warnings))
    return verdict.model_copy(update={"nodes": nodes, "checks": checks, "warnings": warnings})
