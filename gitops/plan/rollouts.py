"""How a change reaches the nodes: at once, by an operator's upgrade policy, or not by itself."""

from gitops.kube.fields import Obj
from gitops.plan.forecast import Impact, Limits
from gitops.plan.model import Action


def limits(policy: Obj, **defaults: int | str) -> Limits:
    """The named fields of an upgrade policy, each with its default."""
    stated = (
        default if policy.get(name) is None else policy[name] for name, default in defaults.items()
    )
    return tuple(limit for limit in stated if isinstance(limit, int | str))


def operand_pods(cause: str, strategy: object = None, rolling: Obj | None = None) -> Impact:
    step = "each pod to be deleted by hand (OnDelete)" if strategy == "OnDelete" else ""
    most = (rolling or {}).get("maxUnavailable") or 1
    most = int(most) if str(most).isdecimal() else str(most)
    return Impact(Action.POD_RESTART, cause, (most,), waits_for=step)
