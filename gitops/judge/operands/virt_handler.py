"""KubeVirt's pod on a node. It proves no link, and is looked at to explain one."""

from gitops.judge.context import Context
from gitops.judge.nodes import JudgedNode
from gitops.kube.fields import Obj
from gitops.kube.objects import labels_of

#: The name of its DaemonSet and of its container.
HANDLER = "virt-handler"
HANDLER_LABEL = "kubevirt.io"


def handler_on(context: Context, node: JudgedNode) -> Obj | None:
    pods = context.snapshot.unnoted.pods_on(node.name)
    return next((pod for pod in pods if labels_of(pod).get(HANDLER_LABEL) == HANDLER), None)
