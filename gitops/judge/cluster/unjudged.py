"""Objects in Git of a kind that no chain knows. Only their own conditions speak for them."""

import re
from contextlib import suppress

from gitops.catalog.vendors import DEVICE_KIND_WORDS
from gitops.contracts.reasons import common
from gitops.judge.context import Context
from gitops.judge.results import naming
from gitops.kube import kinds
from gitops.kube.fields import MalformedError, Obj, items, text
from gitops.kube.objects import Key, key_of
from gitops.kube.quoting import some
from gitops.stack.charts import operator_in
from gitops.stack.known_components import STACK_KINDS, UNJUDGED_KINDS
from gitops.stack.kubelet import refusal

_JUDGED = (
    *(*STACK_KINDS, kinds.SRIOV_POOL_CONFIG, kinds.NETWORK_CONFIG),
    *(kinds.SUBSCRIPTION, kinds.MACHINE_CONFIG_POOL, kinds.REGISTRY_CONFIG),
)
_GOOD = re.compile(
    r"(?!\w*(Not|Un[a-z]))\w*(Ready|Available|Healthy|Reconciled|Succeeded|Success|Established)"
)
_BAD = re.compile(r"\w*(Degraded|Failed|Failing|Failure|Error|Stalled|Unhealthy|NotReady)")
_KINDS_SHOWN = 10


def _is_failing(condition: Obj) -> bool:
    pattern = {"False": _GOOD, "True": _BAD}.get(text(condition, "status"))
    return bool(pattern and pattern.fullmatch(text(condition, "type")))


def _warn_if_failing(context: Context, live: Obj) -> None:
    if live and key_of(live).is_a(kinds.KUBELET_CONFIG):
        if cause := refusal(live):
            context.warn(common.OBJECT_FAILING, f"{key_of(live)}: {cause}", "", **naming(live))
        return
    for condition in filter(_is_failing, items(live, "status", "conditions")):
        said = (text(condition, "reason"), text(condition, "message"))
        state = f"{key_of(live)}: {condition['type']} is {condition['status']}"
        message = ": ".join(filter(None, (state, *said)))
        context.warn(common.OBJECT_FAILING, message, "", **naming(live))
        return


def _is_of_devices(key: Key) -> bool:
    is_unknown = (key.group, key.kind) not in UNJUDGED_KINDS
    return is_unknown and bool(DEVICE_KIND_WORDS.search(f"{key.kind}.{key.group}".lower()))


def note_unjudged(context: Context) -> None:
    unjudged = {
        key: obj
        for key, obj in context.desired.by_key.items()
        if not (key.is_a(*_JUDGED) or (key.is_a(kinds.DEPLOYMENT) and operator_in(obj)))
    }
    for manifest in unjudged.values():
        with suppress(MalformedError):
            _warn_if_failing(context, context.peek(manifest) or {})
    if names := sorted({f"{key.kind}.{key.group}" for key in unjudged if _is_of_devices(key)}):
        message = f"{common.KIND_NOT_JUDGED.meaning} ({some(names, _KINDS_SHOWN)})"
        context.cannot_see(common.KIND_NOT_JUDGED, message)
